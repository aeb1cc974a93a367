# The files are laid out already, and none is to be stripped or scanned for dependencies.
%global __os_install_post %{nil}
%global _build_id_links none
AutoReqProv: no

Name: iortop
Version: %{iortop_version}
Release: 1
Summary: %{iortop_summary}
License: MIT

%description
%{iortop_description}

%install
cp -a '%{iortop_tree}/usr' '%{buildroot}'

%files
%defattr(-, root, root, -)
/usr/bin/iortop
/usr/lib/systemd/system/iortop.service
/usr/share/bash-completion/completions/iortop
/usr/share/fish/vendor_completions.d/iortop.fish
/usr/share/iortop
/usr/share/zsh/site-functions/_iortop
%doc /usr/share/man/man1/iortop.1.gz
%license /usr/share/licenses/iortop

# The service is never enabled or started here. One that is running gets the new binary.
%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" = 1 ] || systemctl try-restart iortop.service || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now iortop.service || :
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

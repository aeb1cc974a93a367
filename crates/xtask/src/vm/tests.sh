failed=0
export IORTOP_TEST_FIGURES=/tmp/figures
touch $IORTOP_TEST_FIGURES

# There, one test's iortop would lose calls while another's fills its maps.
if uname -v | grep -q PREEMPT_RT; then
    export RUST_TEST_THREADS=1
fi

# The names of the tests to run. `chosen` and `of_causes` are defined in front of this script.
list() {
    kernel-tests --list "$@" | sed -n 's/: test$//p' | chosen
}

# run NAMES [FLAG...]
run() {
    [ -z "$1" ] || kernel-tests --exact $* || failed=1
}

# Among its lines are the verifier's instruction counts.
iortop doctor || failed=1
list --ignored >/tmp/ignored
list >/tmp/all
run "$(grep ^stacks:: /tmp/all)"
# QEMU translates a program anew at each address that it gets, which doubles the time of a test.
# Only stacks depend on addresses.
echo 0 >/proc/sys/kernel/randomize_va_space
# fio is slow to emulate, and the tests of the whole machine run the same jobs and checks.
grep -v -E "^(stacks|fio)::|$of_causes" /tmp/all >/tmp/usual
# Beside another test, the true cause would be the lack of a CPU.
run "$(grep -E "$of_causes" /tmp/all)" --test-threads 1
# Emulating the verifier is most of a test's time, so those that look only at syscalls start iortop
# without the programs for disks, faults and io_uring.
syscalls_only='^(compat|containers|counting|edges|fields|ledger|load|mounts|namespaces|naming|processes|scope|timing)::'
grep -E "$syscalls_only" /tmp/usual | grep -v uring >/tmp/light
run "$(grep -v -x -F -f /tmp/light -e none /tmp/usual)"
export IORTOP_WITHOUT=bio_queued,folio_added,folio_dirtied,page_faulted,uring_completed,uring_submitted
run "$(cat /tmp/light)"
unset IORTOP_WITHOUT
# The tests marked as ignored need a whole machine, so they take turns.
run "$(grep -v ^lockdown:: /tmp/ignored)" --ignored --test-threads 1
# Only a reboot undoes lockdown.
run "$(grep ^lockdown:: /tmp/ignored)" --ignored
cat $IORTOP_TEST_FIGURES
exit $failed

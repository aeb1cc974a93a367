//! The value of `--listen`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::str::FromStr;

use iortop_profile::error::{Failure, Result};
use rustix::io::Errno;

use crate::message::reason;

/// Where to serve. It is on loopback unless an address is spelled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(SocketAddr);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
        let on_loopback = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
        on_loopback.or_else(|_| text.parse()).map(Self).map_err(|_| {
            "write a port up to 65535, which is on loopback, or an IP address with it: 10.0.0.7:9733, \
             [::1]:9733, or 0.0.0.0:9733 for all"
        })
    }
}

impl Address {
    pub fn bind(self) -> Result<TcpListener> {
        let Self(address) = self;
        TcpListener::bind(address).map_err(|error| {
            let remedy = match Errno::from_io_error(&error) {
                Some(Errno::ADDRINUSE) => {
                    let port = address.port();
                    format!("another port; ss -ltnp 'sport = :{port}' shows who has this one")
                }
                Some(Errno::ACCESS) => "a port from 1024 up".into(),
                _ => "an address that `ip address` lists, or only a port for loopback".into(),
            };
            Failure::new(format!("cannot listen on {address}: {}", reason(&error)), remedy)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_is_spelled_out_leaves_loopback() {
        for (text, meant) in [
            ("9733", "127.0.0.1:9733"),
            ("localhost:0", "127.0.0.1:0"),
            ("0.0.0.0:80", "0.0.0.0:80"),
            ("[::1]:9733", "[::1]:9733"),
        ] {
            assert_eq!(text.parse(), Ok(Address(meant.parse().unwrap())));
        }
        for text in ["", ":9733", "65536", "-1", "127.0.0.1", "db1:9733", "http://127.0.0.1:9733"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}

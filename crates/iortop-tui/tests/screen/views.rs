//! What each view looks like on a small screen and on a large one.

use iortop_profile::build;
use iortop_tui::Mode;
use iortop_tui::app::Options;

use crate::driver::Driver;
use crate::shop;

macro_rules! views {
    ($($name:ident: $mode:ident $keys:literal,)*) => {$(
        #[test]
        fn $name() {
            for (width, height) in [(80, 24), (160, 50)] {
                let options = build!(Options { mode: Mode::$mode });
                let screen = Driver::new(shop::until(30), options, width, height).press($keys).text();
                insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                    insta::assert_snapshot!(format!("{}-{width}x{height}", stringify!($name)), screen);
                });
            }
        }
    )*};
}

views! {
    files: Live "",
    directories: Replay "t",
    processes: Live "2",
    parents: Replay "2t",
    syscalls: Replay "3",
    flame: Replay "4↓↓",
    latency: Live "5",
    calls: Live "6",
    findings: Replay "7",
    devices: Live "8",
    file_details: Replay "↓\n",
    process_details: Replay "2↓\n",
    baseline: Live "{b ",
    mistake: Live "/comm=tar pth=/srv",
    help: Live "?",
}

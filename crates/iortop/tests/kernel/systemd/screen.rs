//! Plain `iortop`, on a whole machine.

use super::engine::Engine;
use super::machine::{volume, write};
use crate::support::pty::{ENTER, Pty};
use crate::support::{iortop, needs};

#[test]
#[ignore = "needs container engines: `cargo xtask vm --systemd` runs it"]
fn with_no_scope_the_screen_leads_to_a_containers_file_and_its_place_on_the_host() {
    needs!(Guest);
    let (docker, dir) = (Engine::Docker, volume("/srv/orders"));
    let shop = docker.start_idle("shop", &docker.volume(dir, "/data"));
    let mut screen = Pty::spawn(&iortop(), 160, 40);
    screen.sees("● live").press("ww").sees("everything");
    shop.exec(&write("/data/ledger", 700));
    screen.press("/name=ledger\r").sees_line(&["[shop]/data/ledger ", " 700B ", "dd"]);
    screen.press(ENTER).sees("/srv/orders/ledger").quit();
}

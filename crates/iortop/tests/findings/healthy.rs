//! Everyday programs, at sizes that pass the floors, raise nothing.

use std::path::PathBuf;

use crate::assert_quiet;
use crate::support::{Need, Scratch, find_program, lacks, needs, on_slow_disk, run, shell};

/// 3,000 small files in 300 directories, and one of 80 MiB.
fn with_tree() -> Scratch {
    let dir = Scratch::new();
    for file in 0..3000 {
        dir.file(
            format!("tree/{}/{}/f{file}.txt", file % 30, file % 300),
            file.to_string().repeat(file % 700),
        );
    }
    dir.file("tree/large", vec![b'l'; 80 << 20]);
    dir
}

#[test]
fn copying_archiving_and_removing_a_tree() {
    needs!(Root, Program("tar"));
    let dir = with_tree();
    let script = "cp -r tree copy && tar cf tree.tar tree && rm -r copy && mkdir copy && tar xf tree.tar -C copy";
    assert_quiet(&dir, &shell(script), 50_000);
}

#[test]
fn git_add_and_status() {
    needs!(Root, Program("git"));
    let dir = with_tree();
    assert_quiet(
        &dir,
        &shell("rm tree/large && git init -q && git add . && git status -s >/dev/null"),
        30_000,
    );
}

#[test]
fn make_and_its_compilers() {
    needs!(Root, Program("make"), Program("gcc"));
    let dir = Scratch::new();
    let objects = (0..12).map(|part| {
        let headers =
            "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";
        let name = if part == 0 { "main".into() } else { format!("part{part}") };
        dir.file(
            format!("{name}.c"),
            format!("{headers}int {name}(void) {{ return puts(\"\"); }}\n"),
        );
        format!(" {name}.o")
    });
    dir.file(
        "Makefile",
        format!("CC = gcc\nCFLAGS = -MD\nmain:{}\n-include *.d\n", objects.collect::<String>()),
    );
    assert_quiet(&dir, &shell("make -j2 && make"), 5_000);
}

#[test]
fn pythons_start_and_its_logging() {
    needs!(Root, Program("python3"));
    let dir = Scratch::new();
    let program = "import asyncio, decimal, email.parser, http.server, json, logging, unittest\n\
        logging.basicConfig(filename='log', format='%(asctime)s %(levelname)s %(message)s')\n\
        for request in range(3000): logging.warning('request %d was late', request)\n";
    dir.file("app.py", program);
    assert_quiet(&dir, &shell("python3 app.py"), 3_500);
}

/// Debian keeps the server's programs out of `PATH`.
fn postgres_programs() -> Option<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = versions
        .map(|version| version.path().join("bin"))
        .filter(|bin| bin.join("initdb").exists());
    debian.max().or_else(|| {
        let found = (!lacks(&[Need::Program("initdb")])).then(|| find_program("initdb"))??;
        Some(found.canonicalize().ok()?.parent()?.into())
    })
}

#[test]
fn pgbench_on_postgresql() {
    needs!(Root, Program("setpriv"));
    let Some(programs) = postgres_programs() else { return };
    on_slow_disk(|dir| {
        std::os::unix::fs::chown(dir, Some(65534), Some(65534)).unwrap();
        let as_nobody = |script: &str| {
            let mut command =
                shell("exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -c \"$SCRIPT\"");
            command
                .env("SCRIPT", script)
                .env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
            command.env("PGDATA", dir.join("data")).env("PGHOST", &**dir).env("PGPORT", "5432");
            command.env("PGUSER", "bench").env("PGDATABASE", "postgres").current_dir(dir);
            command
        };
        // The server listens only on a socket in its own directory, and is stopped however this ends.
        let serving = |work: &str| {
            as_nobody(&format!(
                "pg_ctl -s -w -t 600 -l log -o \"-c listen_addresses= -k $PGHOST\" start || exit
             {work}; status=$?; pg_ctl -s -w -t 600 stop; exit $status"
            ))
        };
        run(&mut as_nobody("initdb --no-sync -U bench --locale C"));
        run(&mut serving("pgbench -q -i -s 2"));
        assert_quiet(dir, &serving("pgbench -c 1 -t 1500 && pgbench -c 4 -t 1000"), 10_000);
    });
}

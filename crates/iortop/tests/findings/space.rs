//! A mount that fills up, and space that a deleted file keeps.

use serde_json::{Value, json};

use crate::support::{
    Process, Recorder, iortop, isolated, mount, needs, run, shell, steps, wait_until,
};

/// What `pick` finds in the report of a recording that is under way, once it finds anything.
fn await_in_report(recorder: &Recorder, pick: impl Fn(&Value) -> Option<&Value>) -> Value {
    wait_until("the report has it", || {
        std::thread::sleep(std::time::Duration::from_millis(250));
        let mut report = iortop();
        let report = report.args(["report", "--format", "json"]).arg(recorder.partial());
        pick(&serde_json::from_slice(&report.output().unwrap().stdout).ok()?).cloned()
    })
}

#[test]
fn a_log_that_fills_its_mount_is_found_also_from_the_free_space_alone() {
    needs!(Root);
    isolated(|dir| {
        let point = dir.dir("m");
        mount("tmpfs", &point, "size=256m");
        let append = "$W steps 'open m/log WRONLY|CREATE|APPEND; write 262144'";
        let script = format!("while {append}; do sleep 0.05; done");
        let _filler = Process::spawn(shell(&script).current_dir(dir));
        let recorders = [&[][..], &["--waits-only"]].map(Recorder::start);
        let about = format!("{} will be full in ", point.display());
        let [named, unnamed] = recorders.each_ref().map(|recorder| {
            await_in_report(recorder, |report| {
                let mut findings = report["findings"].as_array()?.iter();
                findings.find(|it| it["message"].as_str().unwrap().starts_with(&about))
            })
        });
        assert_eq!([&named["id"], &unnamed["id"]], ["filling"; 2]);
        assert_eq!(
            [&named["path"], &named["comm"]],
            [&json!(point.join("log")), &json!("workloads")]
        );
        assert_eq!(unnamed["path"], json!(point));
    });
}

#[test]
fn a_file_that_was_deleted_before_the_recording_is_shown_with_its_holder() {
    needs!(Root);
    isolated(|dir| {
        let point = dir.dir("m");
        mount("tmpfs", &point, "size=16m");
        let hold = |name| {
            let script = format!("open {name}; write 3145728; unlink {name}; pause; close; pause");
            Process::paused(steps(&script).current_dir(&point))
        };
        let (mut holder, _outside_the_scope) = (hold("old.log"), hold("other.log"));
        let recorder = Recorder::start(&["--pid", &holder.pid().to_string()]);
        let held =
            await_in_report(&recorder, |it| Some(&it["held_files"]).filter(|it| it[0].is_object()));
        let expected = json!([{
            "path": point.join("old.log"),
            "mount": point,
            "host": held[0]["host"],
            "space_bytes": 3 << 20,
            "growth_bytes": 0,
            "closed": false,
            "holders": [{ "pid": holder.pid(), "comm": "workloads" }],
        }]);
        assert_eq!(held, expected);
        let text = run(iortop().arg("report").arg(recorder.partial()));
        assert!(text.contains(&format!("3.0M  workloads {}", holder.pid())), "{text}");
        holder.resume();
        await_in_report(&recorder, |it| {
            Some(&it["held_files"][0]["closed"]).filter(|it| **it == true)
        });
    });
}

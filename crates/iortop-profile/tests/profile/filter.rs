use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Cancel, Name, OpenFlags, build};
use proptest::prelude::*;

use crate::model;
use crate::scene::*;

fn keeps(text: &str, call: &Call) -> bool {
    filtered(text).filter.keeps(call, &Scene::lasting(0).source)
}

/// Checks the filters on the call itself and on its row.
#[track_caller]
fn assert_judged(call: Call, keeping: &[&str], dropping: &[&str]) {
    let profile = profile_of([(1, call.clone())]);
    for (texts, expected) in [(keeping, true), (dropping, false)] {
        for text in texts {
            assert_eq!(keeps(text, &call), expected, "{text}");
            assert_eq!(totals(&profile, text).figures.count, u64::from(expected), "{text}");
        }
    }
}

#[test]
fn a_word_is_in_the_path_or_the_comm_and_a_capital_makes_case_count() {
    assert_judged(
        by("postgres", 1, write("/Data/Ärger it's/wal", 1)),
        &[
            "", "wal", "data", "Data", "ärger", "gres", "gres wal", "it's", "\"r it\"", "'r it'",
            "!redis",
        ],
        &["WAL", "Postgres", "gres redis", "!wal", "!gres", "errors", "\"errors\"", "w.l"],
    );
}

#[test]
fn a_long_name_matches_the_15_bytes_that_the_kernel_keeps_of_it() {
    assert_judged(
        by("backup-schedule", 1, write("/f", 1)),
        &["comm=backup-scheduler-daemon", "comm=x,backup-scheduler-*", "backup-scheduler-daemon"],
        &[
            "comm!=backup-scheduler",
            "comm==backup-scheduler",
            "comm=backup-schedulx-daemon",
            "comm=backup-schedul",
        ],
    );
    // An import can have the whole name, and then all of it counts.
    assert_judged(
        by("backup-scheduler-daemon", 1, write("/f", 1)),
        &["comm=backup-scheduler-daemon"],
        &["comm=backup-scheduler-client", "backup-scheduler-client"],
    );
}

#[test]
fn a_path_takes_globs_and_matches_all_below_it() {
    assert_judged(
        write("/var/log/app/é1.log", 1),
        &[
            "path=/",
            "path=/var",
            "path=/var/log/",
            "path=/var/*/app",
            "path=*.log",
            "path=app",
            "path=/var/**/*.log",
            "path=/**/var",
            "path=/var/log/app/?[0-9].{txt,log}",
            "path=/x,/var",
            "path==/var/log/app/é1.log",
            "dir=/var/log/app",
            "dir=/var/**",
            "name=é*",
            "ext=log",
            "path~g/a",
        ],
        &[
            "path=/va",
            "path=/var/*.log",
            "path=/log",
            "path=pp",
            "path==/var",
            "dir=/var/log",
            "path=",
            "path!=/var",
            "!path=/var",
            "path=/var/log/app/?[!0-9].log",
            "name==é*",
            "path!~log$",
        ],
    );
    assert_judged(
        write("[web]/data/f", 1),
        &["path=[web]", "path=[web]/d*"],
        &["path=/data", "path=[db]"],
    );
    assert_judged(write("/data/w", 1), &[], &["path=[web]"]);
}

#[test]
fn fields_take_lists_names_and_numbers() {
    assert_judged(
        build!(Call { flags: Some(OpenFlags(0o2001)), ..failing("ENOSPC", write("/f", 0)) }),
        &[
            "errors",
            "errno=enospc",
            "errno=28",
            "errno!=",
            "op=read,write",
            "tracepoint=write",
            "syscall=wr*",
            "pid=7,100",
            "comm~^a",
            "host=db1",
            "user=-",
            "user!=root",
            "flags=O_APPEND",
            "flags=wronly|append",
        ],
        &[
            "!errors",
            "errno=",
            "op!=read,write",
            "pid=10",
            "user=*",
            "flags=O_RDONLY",
            "flags==O_WRONLY",
            "comm=-",
        ],
    );
}

#[test]
fn a_stack_matches_by_functions_that_call_each_other() {
    assert_judged(
        build!(Call { stack: ["main", "save", "flush"].map(Name::from).into(), ..write("/f", 1) }),
        &[
            "stack=save",
            "stack=save;fl*",
            "stack=;main;save",
            "stack==main;save;flush",
            "stack~^flu",
        ],
        &["stack=main;flush", "stack=;save", "stack==main;save", "stack="],
    );
}

#[test]
fn single_calls_compare_and_rows_pass_over_that() {
    let call = build!(Call { fd: Some(3), ret: Some(4096), ..taking("12ms", write("/f", 4096)) });
    for text in
        ["latency>10ms", "latency<=12ms", "bytes=4k", "bytes>=4096", "fd=1,3", "ret!=0", "ret>-1"]
    {
        assert!(keeps(text, &call) && !keeps(&format!("!{text}"), &call), "{text}");
    }
    assert!(
        filtered("app latency>1").filter.is_per_call() && !filtered("app").filter.is_per_call()
    );
    assert_eq!(totals(&profile_of([(1, call)]), "latency>1").figures.count, 1);
}

#[test]
fn a_mistake_has_its_place_and_the_nearest_name() {
    for (text, place, message) in [
        ("pg com=x", "com", "did you mean `comm`?"),
        ("latncy>1ms", "latncy", "did you mean `latency`?"),
        ("é op=read,wirte", "wirte", "did you mean `write`?"),
        ("errno=ENOSPACE", "ENOSPACE", "did you mean `ENOSPC`?"),
        ("syscall=pread", "pread", "did you mean `pread"),
        ("flags=O_APEND", "O_APEND", "did you mean `O_APPEND`?"),
        ("pid=abc", "abc", "not a number"),
        ("latency>fast", "fast", "not a duration"),
        ("pid>5", ">", "takes =, != or ~"),
        ("path~a(", "a(", "unclosed group"),
        ("a path=\"b c", "\"b c", "never closed"),
        ("comm = x", "=", "right before"),
        ("latency > 1ms", ">", "no spaces"),
        ("a !", "!", "needs a term"),
    ] {
        let error = Filter::parse(text).unwrap_err();
        assert_eq!(&text[error.at.clone()], place);
        assert!(error.message.contains(message), "{text}: {error}");
    }
}

#[test]
#[allow(deprecated, reason = "only the first interface has `term_ranges`")]
fn terms_can_be_found_and_joined() {
    assert_eq!(iortop_profile::Filter::term_ranges(" a  path=\"b c\" d=\""), [1..2, 4..14, 15..18]);
    assert_eq!(filtered("a  b").filter.and(&filtered("!c").filter).to_string(), "a b !c");
}

#[test]
fn terms_are_added_once_and_removed_from_the_end() {
    let mut filter = Filter::parse("a  op=read").unwrap();
    filter.add(&Filter::parse("op=read b").unwrap());
    assert_eq!((filter.len(), filter.to_string()), (3, "a op=read b".into()));
    filter.pop();
    assert_eq!(filter.to_string(), "a op=read");
}

#[test]
fn text_with_a_mistake_gives_the_terms_before_it() {
    let (filter, error) = Filter::parse_prefix("a op=read opp=x b");
    assert_eq!((filter.to_string(), error.unwrap().at), ("a op=read".into(), 10..13));
}

#[test]
fn a_value_that_no_term_can_name_keeps_nothing() {
    let filter = Filter::exactly(Field::Op, &"no such operation".into());
    assert!(!filter.keeps(&write("/a", 1), &Scene::lasting(0).source));
}

proptest! {
    #![proptest_config(model::config(150))]

    #[test]
    fn a_values_term_keeps_exactly_the_calls_with_that_value(calls in model::calls()) {
        let profile = model::profile(&calls);
        for &field in Field::ALL {
            let value = model::value(&calls[0], field);
            let term = Filter::exactly(field, &value).to_string();
            let alike = calls.iter().filter(|call| model::value(call, field) == value);
            prop_assert_eq!(totals(&profile, &term).figures.count, alike.count() as u64, "{}", term);
        }
    }

    #[test]
    fn a_hostpath_is_the_path_with_the_hosts_directory_for_the_mount_point(
        files in prop::collection::vec((0..4usize, model::call()), 1..20),
    ) {
        let mounts = [("/", "/"), ("[db]/", "/roots/db"), ("[db]/v", "/"), ("/tmp", "")];
        let (mut calls, mut expected) = (Vec::new(), std::collections::BTreeMap::new());
        for (mount, mut call) in files {
            let (point, host) = mounts[mount];
            let file = [b"/", call.path.strip_prefix(b"/").unwrap_or(&call.path), b"f"].concat();
            let below = |top: &str| [top.trim_end_matches('/').as_bytes(), &file].concat();
            let hostpath = if host.is_empty() { Vec::new() } else { below(host) };
            *expected.entry(hostpath).or_insert(0) += 1;
            call.path = below(point).into();
            let mount = build!(Mount { point: point.into(), hostpath: Some(host.into()) });
            call.mount = Some(mount);
            calls.push(call);
        }
        let profile = model::profile(&calls);
        let table = profile.table(&Query::by(&[Field::Hostpath]), &Cancel::default()).unwrap();
        prop_assert_eq!(table.groups().count(), expected.len());
        for (hostpath, count) in expected {
            let filter = Filter::exactly(Field::Hostpath, &iortop_profile::Value::Text(hostpath.into()));
            prop_assert_eq!(totals(&profile, &filter.to_string()).figures.count, count, "{}", filter);
        }
    }

    #[test]
    fn a_frames_terms_keep_exactly_the_calls_below_it(
        calls in prop::collection::vec(model::call(), 1..12),
        field in prop::sample::select(&[Field::Path, Field::Dir, Field::Stack][..]),
    ) {
        let profile = model::profile(&calls);
        let tree = profile.tree(&Query::by(&[Field::Op, field]), &Cancel::default()).unwrap();
        let mut pending = vec![tree.root()];
        while let Some(node) = pending.pop() {
            let terms = node.filter().to_string();
            prop_assert_eq!(totals(&profile, &terms).figures, node.totals().figures, "{}", terms);
            pending.extend(node.children());
        }
    }

    #[test]
    fn rows_and_single_calls_are_judged_alike(
        calls in model::calls(),
        terms in prop::collection::vec("!?(a|b|x|é|errors|op=read|path=/a|name=b|stack=a|pid=7)", 0..4),
    ) {
        let filter = filtered(&terms.join(" ")).filter;
        let kept = calls.iter().filter(|call| filter.keeps(call, &Source::default()));
        model::assert_sums_up(&totals(&model::profile(&calls), &terms.join(" ")), kept);
    }
}

proptest! {
    #![proptest_config(model::config(3000))]

    #[test]
    fn any_text_parses_or_has_a_place_for_its_mistake(
        text in r#"(path|dir|stack|op|pid|bytes|flags|)(=|==|!=|~|<|)[\[\]{},;*?!"'\\/ aéx0^-]{0,9}"#,
    ) {
        match Filter::parse(&text) {
            Ok(filter) => prop_assert_eq!(Filter::parse(&filter.to_string()), Ok(filter)),
            Err(error) => prop_assert!(text.get(error.at).is_some_and(|place| !place.is_empty())),
        }
    }
}

#[test]
fn patterns_that_need_too_much_memory_together_are_refused() {
    let filter = |terms| Filter::parse(&"name~a ".repeat(terms));
    assert!(filter(2048).is_ok());
    assert!(filter(2049).unwrap_err().message.contains("more than the limit of 32 MiB"));
}

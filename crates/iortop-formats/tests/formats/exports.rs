use std::process::Command;

use iortop_formats::export::{Export, ExportError, ExportFormat, export};
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Filter;
use iortop_profile::{Nanos, Span, build};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::any;
use crate::support::*;

#[track_caller]
fn failure(profile: &Profile, options: &Export) -> (String, String) {
    let mut out = Vec::new();
    let error = export(&mut out, profile, options).unwrap_err();
    assert!(out.is_empty());
    (error.to_string(), error.remedy().unwrap())
}

#[test]
fn a_json_line_has_the_fields_and_every_column() {
    let lines = text_of(&shop("db1"), &options(ExportFormat::Jsonl, "pid,errno,path"));
    let last = lines.lines().last().unwrap();
    let start = r#"{"pid":102,"errno":"ENOENT","path":"/etc/missing","count":5,"errors":5,"syncs":0,"time_ns":50000,"gap_ns":50,"read_bytes":0,"write_bytes":0,"disk_read_bytes":null,"disk_write_bytes":null,"p50_ns":"#;
    let end = r#","max_ns":10000,"disk_read_partial":false,"disk_write_partial":false,"blocked_ns":null,"growth_bytes":null}"#;
    assert!(last.starts_with(start) && last.ends_with(end), "{last}");
    assert!(lines.starts_with(r#"{"pid":105,"errno":"","path":"/var/db/orders","count":102,"#));
}

#[test]
fn csv_tells_unknown_from_empty() {
    let text = text_of(&shop("db1"), &options(ExportFormat::Csv, "errno,user"));
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[0].starts_with("errno,user,count,errors,syncs,time_ns,gap_ns,read_bytes,"));
    assert!(lines[1].starts_with(r#""",,132,0,2,950000,1320,409600,1500,,,"#), "{text}");
}

#[test]
fn hostile_names_are_text_in_csv_and_json() {
    let text = text_of(&hostile(), &options(ExportFormat::Csv, "comm,path"));
    let records = csv::Reader::from_reader(text.as_bytes()).into_records();
    let cells: Vec<_> = records.map(|record| record.unwrap()[0].to_owned()).collect();
    let json = rows(&hostile(), "comm");
    for (_, shown) in HOSTILE {
        let guard = if shown.starts_with('=') { "'" } else { "" };
        assert!(cells.contains(&format!("{guard}{shown}")), "{shown} is not in {cells:?}");
        assert!(json.iter().any(|row| row["comm"] == shown), "{shown}");
    }
    assert_eq!(text.matches(r#","/a;b","#).count(), HOSTILE.len());
}

#[test]
fn every_formula_gets_a_quote() {
    for name in ["=A1", "+1", "-1", "@SUM(A1)", "  =A1"] {
        let profile = capture("db1", &[(name.as_bytes(), b"/f", "read", 1, 1, 1)]);
        let text = text_of(&profile, &options(ExportFormat::Csv, "comm"));
        assert!(text.contains(&format!("\n'{name},1,")), "{text}");
    }
}

#[test]
fn a_flame_graph_is_time_by_comm_path_and_syscall() {
    let expected = "logger;/var;/log;/shop.log;write 150000\nsh;/etc;/missing;openat 50000\n\
        shopd;/var;/db;/orders;fsync 600000\nshopd;/var;/db;/orders;read 200000\n";
    assert_eq!(folded(&shop("db1")), expected);
}

#[test]
fn the_view_chooses_what_is_exported() {
    let stacks = |options| text_of(&shop("db1"), &options);
    let by_dir = || options(ExportFormat::Folded, "dir,syscall");
    let bytes = build!(Export { metric: Some(Metric::Bytes), ..by_dir() });
    assert_eq!(stacks(bytes), "/var;/db;read 409600\n/var;/log;write 1500\n");
    let filter = Filter::parse("errors").unwrap();
    assert_eq!(stacks(build!(Export { filter, ..by_dir() })), "/etc;openat 50000\n");
    let top = build!(Export { top: Some(2), metric: Some(Metric::Count), ..by_dir() });
    assert_eq!(stacks(top.clone()), "/var;/db;read 100\n/var;/log;write 30\n");
    assert_eq!(stacks(build!(Export { format: ExportFormat::Jsonl, ..top })).lines().count(), 2);
    let later = Span { start: START + Nanos(3_000_000_000), end: START + Nanos(4_000_000_000) };
    assert_eq!(stacks(build!(Export { span: Some(later), ..by_dir() })), "");
}

#[test]
fn calls_without_a_frame_are_not_lost() {
    let text = text_of(&shop("db1"), &options(ExportFormat::Folded, "errno"));
    assert_eq!(text, "[no stack] 950000\nENOENT 50000\n");
}

#[test]
fn d3_has_the_shape_that_perf_writes() {
    let text = text_of(&open("a;b 2\na 1\nc_[k] 4\n"), &options(ExportFormat::D3, ""));
    let expected = json!({"n": "all", "l": "root", "v": 0, "c": [
        {"n": "a", "l": "", "v": 1, "c": [{"n": "b", "l": "", "v": 2, "c": []}]},
        {"n": "c_[k]", "l": "kernel", "v": 4, "c": []},
    ]});
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected);
}

#[test]
fn a_template_gets_the_data_at_its_marks() {
    let template = |page: &str| {
        build!(Export { template: Some(page.into()), ..options(ExportFormat::Html, "comm") })
    };
    let text = text_of(&hostile(), &template("[/** @flamegraph_json **/, /** @options_json **/]"));
    assert!(!text.contains('<'));
    let [frames, settings] = serde_json::from_str::<[Value; 2]>(&text).unwrap();
    let names: Vec<_> = frames["c"].as_array().unwrap().iter().map(|frame| &frame["n"]).collect();
    assert!(HOSTILE.iter().all(|(_, shown)| names.contains(&&json!(shown))), "{names:?}");
    assert!(settings["context"].as_str().unwrap().contains("2026-12-25 14:03:59 UTC"));
    assert!(failure(&hostile(), &template("<html>")).1.contains("/** @flamegraph_json **/"));
}

#[test]
fn an_svg_has_each_frame_once_with_its_weight() {
    let profile = open("a 5\na.txt;x 3\na;b 2\n\\x23c;worker\\x201 10\n");
    let svg = text_of(&profile, &options(ExportFormat::Svg, "")).replace('\u{200b}', "");
    let titles = svg.split("<title>").skip(1).map(|rest| rest.split_once(" calls").unwrap().0);
    let mut titles: Vec<_> = titles.collect();
    titles.sort_unstable();
    assert_eq!(titles, ["#c (10", "a (7", "a.txt (3", "all (20", "b (2", "worker 1 (10", "x (3"]);
}

#[test]
fn frames_too_narrow_to_draw_still_weigh_in_an_svg() {
    let svg = text_of(&open("a 1000000\na;b 1\nc 2\n"), &options(ExportFormat::Svg, ""));
    assert!(svg.contains("all (1,000,003 calls") && svg.contains("a (1,000,001 calls"));
}

#[test]
fn a_differential_svg_shows_what_went_in_blue_and_what_came_in_red() {
    let (before, after) = (open("a;gone 90\na;same 5\n"), open("a;same 5\nb 20\n"));
    let diff = comparison(&before, &after, &[Field::Stack], &Default::default());
    let svg = written(|out| diff.write_svg(out, &["a note".into()])).replace('\u{200b}', "");
    assert!(svg.contains("count by stack: 95 → 25") && svg.contains("a note"));
    let red_against_blue = |title: &str| {
        let frame = svg.split_once(&format!("<title>{title} calls")).expect(title).1;
        let fill = frame.split_once("rgb(").unwrap().1.split([',', ')']);
        let rgb: Vec<u8> = fill.take(3).map(|channel| channel.parse().unwrap()).collect();
        rgb[0].cmp(&rgb[2])
    };
    assert!(red_against_blue("gone  90 → 0 (90").is_lt());
    assert!(red_against_blue("a  95 → 5 (95").is_lt());
    assert!(red_against_blue("same  5 → 5 (5").is_eq());
    assert!(red_against_blue("b  0 → 20 (20").is_gt());
}

#[test]
fn notes_are_in_every_format_that_has_a_place_for_them() {
    let profile = open(sample("ior-v2-sampled.ior.zst"));
    let template = Some("/** @flamegraph_json **/ /** @options_json **/".into());
    let plain =
        [ExportFormat::Svg, ExportFormat::Html, ExportFormat::Parquet].map(|f| options(f, ""));
    for options in
        plain.into_iter().chain([build!(Export { template, ..options(ExportFormat::Html, "") })])
    {
        let file = bytes_of(&profile, &options);
        assert!(
            String::from_utf8_lossy(&file).contains("sampled read 1 in 10"),
            "{}",
            options.format
        );
    }
}

#[test]
fn a_metric_or_field_that_cannot_make_a_flame_graph_is_refused() {
    let weighed =
        |metric| build!(Export { metric: Some(metric), ..options(ExportFormat::Svg, "") });
    assert!(failure(&shop("db1"), &weighed(Metric::P99)).0.starts_with("p99 cannot weigh"));
    let (why, remedy) = failure(&open("a 1"), &weighed(Metric::Time));
    assert_eq!(why, "time is unknown: the source did not record it");
    assert_eq!(remedy, "--metric with count");
    let (_, remedy) = failure(&shop("db1"), &options(ExportFormat::Folded, "stack"));
    assert_eq!(remedy, "record with --stacks");
}

#[test]
fn an_empty_profile_is_exported_in_every_format() {
    for profile in [Profile::default(), capture("db1", &[])] {
        for &format in ExportFormat::ALL {
            let is_lines = matches!(format, ExportFormat::Jsonl | ExportFormat::Folded);
            assert_eq!(bytes_of(&profile, &options(format, "")).is_empty(), is_lines, "{format}");
        }
    }
}

#[test]
fn the_ending_of_a_file_names_its_format() {
    let of = |name: &str| ExportFormat::of_path(name.as_ref());
    assert_eq!(of("out/a.b.collapsed"), Some(ExportFormat::Folded));
    assert_eq!(of("A.SVG"), Some(ExportFormat::Svg));
    assert_eq!(of("cpu.pb.gz"), Some(ExportFormat::Pprof));
    assert_eq!(of("a.csv/b"), None);
}

#[test]
fn go_pprof_reads_the_totals_and_the_stacks() {
    if lacks("Go's pprof", &["go", "version"]) {
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes_of(&shop("db1"), &options(ExportFormat::Pprof, ""))).unwrap();
    let pprof = |flags: &[&str]| {
        run(Command::new("go").args(["tool", "pprof"]).args(flags).arg(file.path()))
    };
    let top = pprof(&["-top", "-unit=ns"]);
    assert!(top.contains("Type: time") && top.contains("of 1000000ns total"), "{top}");
    assert!(top.contains("db1") && top.contains("Duration: 2s"), "{top}");
    assert!(pprof(&["-top", "-sample_index=count"]).contains("of 137 total"));
    assert!(pprof(&["-top", "-sample_index=read", "-unit=B"]).contains("of 409600B total"));
    let traces = pprof(&["-traces", "-unit=ns"]).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(traces.contains("600000ns fsync /orders /db /var shopd"), "{traces}");
}

proptest! {
    #![proptest_config(any::seeded(32))]

    #[test]
    fn no_profile_makes_an_export_fail_or_write_a_control_character(profile in any::profile()) {
        for &format in ExportFormat::ALL {
            let mut out = Vec::new();
            let outcome = export(&mut out, &profile, &options(format, "comm,path,stack,errno"));
            prop_assert!(!matches!(outcome, Err(ExportError::Io(_))), "{outcome:?}");
            if !format.is_binary() {
                let text = String::from_utf8(out).unwrap();
                prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{format}");
            }
        }
    }
}

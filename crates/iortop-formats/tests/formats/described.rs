//! Every field and metric that the profile describes is in each output, after the released columns.

use std::io::{self, Write};

use iortop_formats::diff::ComparisonOptions;
use iortop_formats::export::ExportFormat;
use iortop_formats::report::{Report, ReportOptions};
use iortop_formats::text::Ink;
use iortop_formats::trace::TraceFormat;
use iortop_profile::model::{Call, Field, Metric};
use iortop_profile::query::{Column, Query};
use iortop_profile::{Cancel, build};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use crate::support::*;
use crate::trace::traced;

const RELEASED_FIELDS: &str = "path,dir,name,ext,mount,fstype,syscall,op,comm,thread,pid,tid,user,\
    cgroup,container,host,cmdline,ppid,flags,errno,stack";
const RELEASED_METRICS: &str = "count,errors,syncs,time_ns,gap_ns,read_bytes,write_bytes,\
    disk_read_bytes,disk_write_bytes,p50_ns,p99_ns,max_ns";
const RELEASED_TRACE: &str = "time,host,comm,pid,tid,syscall,op,path,other_path,deleted,fd,flags,\
    ret,errno,latency_ns,read_bytes,write_bytes,mount,fstype,thread,ppid,user,cgroup,container,\
    cmdline,stack";

fn fields() -> Vec<&'static str> {
    Field::ALL.iter().map(|field| field.name()).collect()
}

fn figures() -> Vec<&'static str> {
    Metric::ALL.iter().flat_map(|it| [it.column(), it.partial_column()]).flatten().collect()
}

fn csv_columns(file: &[u8]) -> Vec<String> {
    csv::Reader::from_reader(file).headers().unwrap().iter().map(String::from).collect()
}

fn parquet_columns(content: &[u8]) -> Vec<String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(content).unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    let columns = reader.metadata().file_metadata().schema_descr().columns();
    columns.iter().map(|column| column.name().to_owned()).collect()
}

fn json_of(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Value {
    serde_json::from_str(&written(write)).unwrap()
}

fn keys(object: &Value) -> Vec<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

/// That `columns` start with the `released` ones, and have each of `described` once.
#[track_caller]
fn assert_columns(columns: &[String], released: &str, described: &[&str]) {
    assert!(columns.join(",").starts_with(released), "{columns:?}");
    for name in described {
        let count = columns.iter().filter(|column| column == name).count();
        assert_eq!(count, 1, "{name} in {columns:?}");
    }
}

#[test]
fn rows_have_the_fields_asked_for_and_every_metric() {
    let by = fields().join(",");
    let csv = bytes_of(&shop("db1"), &options(ExportFormat::Csv, &by));
    assert_columns(&csv_columns(&csv), &format!("{by},{RELEASED_METRICS}"), &figures());
    assert_columns(&keys(&rows(&shop("db1"), &by)[0]), "", &[fields(), figures()].concat());
}

#[test]
fn parquet_has_every_field_and_metric() {
    let file = bytes_of(&shop("db1"), &options(ExportFormat::Parquet, "comm"));
    let released = format!("start_time,end_time,{RELEASED_FIELDS},{RELEASED_METRICS}");
    assert_columns(&parquet_columns(&file), &released, &[fields(), figures()].concat());
}

#[test]
fn a_trace_has_every_field_and_metric_of_a_call() {
    let mut described = fields();
    described.extend(Call::METRICS.iter().filter_map(|metric| metric.column()));
    // The parts of the path follow from it, and a call's time is its `latency_ns`.
    described.retain(|name| !["dir", "name", "ext", "time_ns"].contains(name));
    assert_columns(&csv_columns(&traced(TraceFormat::Csv, [])), RELEASED_TRACE, &described);
    assert_columns(&parquet_columns(&traced(TraceFormat::Parquet, [])), RELEASED_TRACE, &described);
}

#[test]
fn a_report_can_show_every_field_and_metric() {
    let report = |metric| {
        let options = build!(ReportOptions { query: Query::by(Field::ALL), metric: Some(metric) });
        Report::new(&shop("db1"), &options, &Cancel::default()).unwrap()
    };
    let json = json_of(|out| report(Metric::Time).write_json(out));
    assert_columns(&keys(&json["totals"]), "", &figures());
    assert_columns(&keys(&json["rows"][0]), "", &[fields(), figures()].concat());
    for &metric in Metric::ALL {
        let text = written(|out| report(metric).write_text(out, Ink::new(false)));
        let table = text.split_once("\nRows\n").unwrap().1;
        assert_eq!(table.split_whitespace().next(), Some(Column::Metric(metric).heading()));
    }
}

#[test]
fn a_diff_can_compare_every_field_and_metric() {
    let (before, after) = (shop("db1"), capture("db1", &[(b"sh", b"/a", "read", 1, 1, 1)]));
    let compared = |metric| {
        let options = build!(ComparisonOptions { metric: Some(metric) });
        comparison(&before, &after, Field::ALL, &options)
    };
    let json = json_of(|out| compared(Metric::Time).write_json(out));
    assert_columns(&keys(&json["before"]["totals"]), "", &figures());
    let mut rows = json["rows"].as_array().unwrap().iter();
    let gone = rows.find(|row| !row["before"].is_null()).unwrap();
    assert_columns(&keys(&gone["before"]), "", &figures());
    let mut comparable = fields();
    // Ids differ between runs.
    comparable.retain(|name| !["pid", "tid", "ppid"].contains(name));
    assert_columns(&keys(&json["rows"][0]), "", &comparable);
    for &metric in Metric::ALL {
        let text = written(|out| compared(metric).write_text(out, Ink::new(false)));
        assert!(text.contains(&format!(" in {}", metric.label())), "{metric}: {text}");
    }
}

#[test]
fn the_page_can_be_weighed_by_every_metric_that_adds_up() {
    let profile = shop("db1");
    let page = text_of(&profile, &options(ExportFormat::Html, ""));
    let totals = profile.totals(&Query::default(), &Cancel::default()).unwrap();
    for &metric in Metric::ALL {
        let is_offered = page.contains(&format!(r#"{{"name":"{metric}","label":"#));
        assert_eq!(is_offered, metric.is_additive() && totals.get(metric).is_some(), "{metric}");
    }
}

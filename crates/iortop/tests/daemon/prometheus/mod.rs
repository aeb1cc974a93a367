//! `--listen`, and what `contrib/` has for Prometheus and Grafana.

mod figures;
mod scrape;
mod server;

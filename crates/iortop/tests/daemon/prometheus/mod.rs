//! `--listen`, and what `contrib/` has for Prometheus and Grafana.

mod contrib;
mod figures;
mod scrape;
mod server;

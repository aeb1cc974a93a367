//! The HTTP server. It has a thread of its own, so no client can delay the capture or its end.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{future, io, net, thread};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;
use rustix::io::Errno;
use rustix::net::{Shutdown, shutdown};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tracing::debug;

pub const PATH: &str = "/metrics";

/// One more closes the oldest, so that idle clients cannot lock a scraper out.
const CONNECTIONS: usize = 32;
/// For the one request of a connection and its answer. It is Prometheus's own default.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const REQUEST_BYTES: usize = 8192;
/// The pause after each new connection. With [`REUSE`], it bounds the CPU time that clients can take.
const PACE: Duration = Duration::from_millis(10);
/// For how long a page is served again.
const REUSE: Duration = Duration::from_millis(250);

/// Serves until it is dropped.
pub struct Server(net::TcpListener);

impl Server {
    pub fn start(listener: net::TcpListener, registry: Registry) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let accepting = {
            let _context = runtime.enter();
            TcpListener::from_std(listener.try_clone()?)?
        };
        let site = Arc::new(Site { registry, latest: Mutex::default() });
        let serve = move || runtime.block_on(accept_all(accepting, site));
        thread::Builder::new().name("iortop-metrics".into()).spawn(serve)?;
        Ok(Self(listener))
    }
}

impl Drop for Server {
    /// Closing would not free the port while a worker that hangs on a disk shares the descriptor.
    fn drop(&mut self) {
        let _ = shutdown(&self.0, Shutdown::Both);
    }
}

async fn accept_all(listener: TcpListener, site: Arc<Site>) {
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.retain(|connection| !connection.is_finished());
                if connections.len() == CONNECTIONS {
                    connections.pop_front().inspect(|oldest| oldest.abort());
                }
                connections.push_back(tokio::spawn(converse(stream, Arc::clone(&site))));
            }
            // It has been shut down.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INVAL) => return,
            Err(error) => debug!(%error, "cannot accept a connection"),
        }
        sleep(PACE).await;
    }
}

async fn converse(stream: TcpStream, site: Arc<Site>) {
    let service = service_fn(|request| future::ready(Ok::<_, Infallible>(site.answer(&request))));
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    match timeout(TIME_LIMIT, connection).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => debug!(%error, "a request failed"),
        Err(_) => debug!("closed the connection of a slow client"),
    }
}

struct Site {
    registry: Registry,
    latest: Mutex<Option<(Instant, Bytes)>>,
}

impl Site {
    fn answer(&self, request: &Request<Incoming>) -> Response<Full<Bytes>> {
        let (status, body) = match (request.uri().path(), request.method()) {
            (PATH, &Method::GET | &Method::HEAD) => (StatusCode::OK, self.page()),
            (PATH, _) => (StatusCode::METHOD_NOT_ALLOWED, "This page can only be read.\n".into()),
            _ => (StatusCode::NOT_FOUND, format!("iortop serves only {PATH}\n").into()),
        };
        let mut response = Response::new(Full::new(body));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(prometheus_text::CONTENT_TYPE));
        if status == StatusCode::METHOD_NOT_ALLOWED {
            headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        }
        response
    }

    fn page(&self) -> Bytes {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(made, _)| made.elapsed() > REUSE);
        let encode = || {
            let mut text = String::new();
            prometheus_text::encode(&mut text, &self.registry).expect("a string takes any text");
            (Instant::now(), text.into())
        };
        latest.get_or_insert_with(encode).1.clone()
    }
}

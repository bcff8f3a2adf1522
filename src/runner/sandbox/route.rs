//! The way out of a sandbox that has no network: ports on its loopback whose connections come to us.

use std::io::{self, PipeWriter};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::error::{Error, Result};

/// How long to wait after a connection could not be taken, as when no file can be opened.
const PAUSE: Duration = Duration::from_millis(20);

/// A route's port where the machine cannot pick one.
const SPARE_PORT: u16 = 49152;

/// Takes a connection, and returns at once.
type Serve = Arc<dyn Fn(TcpStream) + Send + Sync>;

/// An address that a process reaches although it has no network. See [`super::Process::through`].
#[derive(Clone)]
pub struct Route {
    address: SocketAddr,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    serve: Serve,
    /// For processes that share the machine's loopback.
    _on_machine: Arc<Accepting>,
}

impl Route {
    pub(super) fn open(serve: impl Fn(OwnedFd) + Send + Sync + 'static) -> Result<Self> {
        let serve: Serve = Arc::new(move |stream| serve(stream.into()));
        let mut address = SocketAddr::from((Ipv4Addr::LOCALHOST, SPARE_PORT));
        let mut listeners = Vec::new();
        match TcpListener::bind((Ipv4Addr::LOCALHOST, 0)) {
            // The machine's loopback is down. A sandbox with a network of its own does not need it.
            Err(cause) if cause.kind() == io::ErrorKind::AddrNotAvailable => {}
            bound => {
                let listener = bound.map_err(cannot_listen)?;
                address = listener.local_addr().map_err(cannot_listen)?;
                listeners.push((listener, serve.clone()));
            }
        }
        let accepting = Accepting::start(listeners)?;
        Ok(Self { address, serve, _on_machine: Arc::new(accepting) })
    }

    /// The same inside every sandbox as on the machine.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl std::fmt::Debug for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.address.fmt(f)
    }
}

/// Takes connections until it is dropped.
pub struct Accepting {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

impl Accepting {
    /// Serves listeners that were made inside a process's own network, on its open ports.
    #[cfg(target_os = "linux")]
    pub fn for_process(
        process: &super::Process,
        listeners: impl IntoIterator<Item = (u16, TcpListener)>,
    ) -> Result<Self> {
        let serve = |port: u16| match &process.route {
            Some(route) if route.address.port() == port => route.serve.clone(),
            _ => Arc::new(move |inside| {
                drop(thread::Builder::new().spawn(move || relay(inside, port)))
            }),
        };
        Self::start(listeners.into_iter().map(|(port, listener)| (listener, serve(port))).collect())
    }

    fn start(listeners: Vec<(TcpListener, Serve)>) -> Result<Self> {
        let (stopped, stop) = io::pipe().map_err(cannot_listen)?;
        for (listener, _) in &listeners {
            listener.set_nonblocking(true).map_err(cannot_listen)?;
        }
        let accept = move || {
            let files = listeners.iter().map(|(listener, _)| listener.as_fd());
            let files = [stopped.as_fd()].into_iter().chain(files);
            let mut waits: Vec<_> =
                files.map(|file| PollFd::new(file, PollFlags::POLLIN)).collect();
            while waits[0].any() != Some(true) {
                let _ = poll(&mut waits, PollTimeout::NONE);
                listeners.iter().for_each(|(listener, serve)| accept(listener, serve));
            }
        };
        let thread = thread::Builder::new().spawn(accept).map_err(cannot_listen)?;
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Accepting {
    fn drop(&mut self) {
        self.stop = None;
        // What is served may hold the last copy of its own route.
        let other = self.thread.take().filter(|it| it.thread().id() != thread::current().id());
        let _ = other.map(JoinHandle::join);
    }
}

fn accept(listener: &TcpListener, serve: &Serve) {
    match listener.accept() {
        Ok((stream, _)) => {
            // On macOS a connection inherits its listener's mode.
            let _ = stream.set_nonblocking(false);
            let _ = stream.set_nodelay(true);
            serve(stream);
        }
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
        Err(_) => thread::sleep(PAUSE),
    }
}

/// Joins a connection to the same port of the machine's loopback, until both sides have closed.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
fn relay(inside: TcpStream, port: u16) -> io::Result<()> {
    let outside = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        .or_else(|_| TcpStream::connect((Ipv6Addr::LOCALHOST, port)))?;
    outside.set_nodelay(true)?;
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let is_broken = io::copy(&mut from, &mut to).is_err();
        to.shutdown(if is_broken { Shutdown::Both } else { Shutdown::Write })
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || copy(&inside, &outside))?;
        copy(&outside, &inside)
    })
}

pub fn cannot_listen(cause: impl Into<io::Error>) -> Error {
    Error::new(format!("cannot open a port on the sandbox's loopback: {}", cause.into()))
        .help("see `sugarpill doctor`")
}

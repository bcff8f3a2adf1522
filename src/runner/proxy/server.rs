//! HTTP on the run's socket. A connection carries one request: for the model, or for a listed host.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{HeaderValue, Method, Request, StatusCode, header};
use ureq_proto::server::state::{ProvideResponse, RecvBody};
use ureq_proto::server::{RecvRequestResult, Reply as Wire, SendResponseResult};

use super::Gateway;
use super::reply::{Reply, refusal};
use super::tunnel::Tunnels;

// The proxy's memory is outside the sandbox's limits, so it has limits of its own.
const MAX_CONNECTIONS: usize = 256;
const MAX_REQUESTS: usize = 32;
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 32 << 10;
/// How long a client may stall while it sends a request or takes an answer.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Server {
    pub gateway: Option<Arc<Gateway>>,
    pub tunnels: Tunnels,
    connections: Slots,
    requests: Slots,
}

/// Counts what is under way by the clones of itself that are alive.
#[derive(Default)]
struct Slots(Arc<()>);

impl Slots {
    fn take(&self, most: usize) -> Option<Arc<()>> {
        Some(self.0.clone()).filter(|slot| Arc::strong_count(slot) <= most + 1)
    }
}

impl Server {
    pub fn new(gateway: Option<Arc<Gateway>>, tunnels: Tunnels) -> Self {
        Self { gateway, tunnels, connections: Slots::default(), requests: Slots::default() }
    }

    /// Serves a connection in a thread of its own. It may be a Unix socket, which reads and writes alike.
    pub fn accept(self: &Arc<Self>, socket: TcpStream) {
        let Some(slot) = self.connections.take(MAX_CONNECTIONS) else { return };
        let server = self.clone();
        // Whatever fails, the client sees its connection close.
        let _ = std::thread::Builder::new().spawn(move || {
            let _ = server.serve(Connection { socket, unread: Vec::new() });
            drop(slot);
        });
    }

    fn serve(&self, mut client: Connection) -> io::Result<()> {
        let _ = client.socket.set_nodelay(true);
        client.socket.set_read_timeout(Some(PATIENCE))?;
        client.socket.set_write_timeout(Some(PATIENCE))?;
        let (head, next) = client.read_head()?;
        let is_for_host = head.method() == Method::CONNECT || head.uri().host().is_some();
        // A client may send even the model's requests as it would to a proxy.
        let gateway = self.gateway.as_ref();
        let gateway = gateway.filter(|it| !is_for_host || it.is_addressed_by(&head));
        let Some(gateway) = gateway else {
            return match self.tunnels.open(&head) {
                Ok(tunnel) => tunnel.carry(&head, client.socket, &client.unread),
                Err(refused) => client.refuse(next, *refused),
            };
        };
        let Some(_slot) = self.requests.take(MAX_REQUESTS) else {
            let refused = refusal(StatusCode::TOO_MANY_REQUESTS, "too many requests are under way");
            return client.refuse(next, refused);
        };
        let mut body = Vec::new();
        let (wire, size) = client.read_body(next, &mut body)?;
        let reply = match size {
            ..=MAX_BODY_BYTES => gateway.answer(head.map(|()| body)),
            _ => refusal(StatusCode::PAYLOAD_TOO_LARGE, "the prompt is too long, at over 32 MiB"),
        };
        client.send(wire, reply)
    }
}

struct Connection {
    socket: TcpStream,
    unread: Vec<u8>,
}

impl Connection {
    fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; BUFFER_BYTES];
        match self.socket.read(&mut buffer)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ if self.unread.len() > MAX_HEAD_BYTES => Err(io::ErrorKind::InvalidData.into()),
            count => self.unread.write_all(&buffer[..count]),
        }
    }

    fn read_head(&mut self) -> io::Result<(Request<()>, RecvRequestResult)> {
        let mut wire = Wire::new().map_err(io::Error::other)?;
        loop {
            self.receive()?;
            if let (used, Some(head)) = wire.try_request(&self.unread).map_err(io::Error::other)? {
                self.unread.drain(..used);
                return Ok((head, wire.proceed().ok_or(io::ErrorKind::InvalidData)?));
            }
        }
    }

    /// Reads the whole body and tells its size. What is past the limit is not written to `kept`.
    fn read_body(
        &mut self,
        next: RecvRequestResult,
        kept: &mut impl Write,
    ) -> io::Result<(Wire<ProvideResponse>, usize)> {
        let mut buffer = [0; BUFFER_BYTES];
        let mut wire: Wire<RecvBody> = match next {
            RecvRequestResult::ProvideResponse(wire) => return Ok((wire, 0)),
            RecvRequestResult::RecvBody(wire) => wire,
            RecvRequestResult::Send100(wire) => {
                let (count, wire) = wire.accept(&mut buffer).map_err(io::Error::other)?;
                self.socket.write_all(&buffer[..count])?;
                wire
            }
        };
        let mut size = 0;
        while !wire.is_ended() {
            let (used, count) = wire.read(&self.unread, &mut buffer).map_err(io::Error::other)?;
            self.unread.drain(..used);
            size += count;
            if size <= MAX_BODY_BYTES {
                kept.write_all(&buffer[..count])?;
            }
            if used == 0 && !wire.is_ended() {
                self.receive()?;
            }
        }
        Ok((wire.proceed().map_err(io::Error::other)?, size))
    }

    /// Takes the body first, or the client would see its connection reset and not the reason.
    fn refuse(mut self, next: RecvRequestResult, reply: Reply) -> io::Result<()> {
        let (wire, _) = self.read_body(next, &mut io::sink())?;
        self.send(wire, reply)
    }

    fn send(mut self, wire: Wire<ProvideResponse>, reply: Reply) -> io::Result<()> {
        let (mut head, mut body) = reply.into_parts();
        head.headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        head.headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        let sent = self.write(wire, ureq::http::Response::from_parts(head, ()), &mut body);
        drop(self);
        // The provider charges for an answer that nobody takes, so it is counted to its end.
        sent.or_else(|_| io::copy(&mut body, &mut io::sink()).map(drop))
    }

    fn write(
        &mut self,
        wire: Wire<ProvideResponse>,
        head: ureq::http::Response<()>,
        body: &mut dyn Read,
    ) -> io::Result<()> {
        let mut output = [0; BUFFER_BYTES];
        let mut wire = wire.provide(head).map_err(io::Error::other)?;
        while !wire.is_finished() {
            let count = wire.write(&mut output).map_err(io::Error::other)?;
            self.socket.write_all(&output[..count])?;
        }
        let SendResponseResult::SendBody(mut wire) = wire.proceed() else { return Ok(()) };
        let mut input = [0; BUFFER_BYTES / 2];
        while !wire.is_finished() {
            let count = body.read(&mut input)?;
            let mut piece = &input[..count];
            // An empty piece ends the body.
            loop {
                let (used, count) = wire.write(piece, &mut output).map_err(io::Error::other)?;
                self.socket.write_all(&output[..count])?;
                piece = &piece[used..];
                if piece.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }
}

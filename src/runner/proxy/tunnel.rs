//! Connections to the hosts that a study lists.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::ProxyProtocol;
use ureq::http::{Method, Request, StatusCode, Uri};

use super::note_once;
use super::reply::{Reply, refusal};
use crate::format::network::{self, Host, Network};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_NAME_BYTES: usize = 253;
const MAX_HEAD_BYTES: usize = 16 << 10;

pub struct Tunnels {
    network: Network,
    /// The user's own proxy, through which their machine reaches other hosts.
    users_proxy: Option<ureq::Proxy>,
    blocked: Mutex<Vec<String>>,
}

/// An open connection to a listed host.
pub struct Tunnel(TcpStream);

impl Tunnels {
    pub fn new(network: Network) -> Self {
        Self { network, users_proxy: ureq::Proxy::try_from_env(), blocked: Mutex::default() }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The hosts that were asked for and are not listed.
    pub fn blocked(&self) -> Vec<String> {
        self.blocked.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Connects to the host that a request names, or gives the refusal to send.
    pub fn open(&self, head: &Request<()>) -> Result<Tunnel, Box<Reply>> {
        let uri = head.uri();
        let is_plain = uri.scheme_str() == Some("http");
        let name = uri.host().filter(|name| name.len() <= MAX_NAME_BYTES);
        let Some(name) = name.filter(|_| is_plain || head.method() == Method::CONNECT) else {
            return Err(refusal(StatusCode::BAD_REQUEST, "the request names no host").into());
        };
        let port = uri.port_u16().unwrap_or(if is_plain { 80 } else { 443 });
        let host = Host::asked_for(name, port);
        if !self.network.allows(name, port) {
            let mut blocked = self.blocked.lock().unwrap_or_else(PoisonError::into_inner);
            note_once(&mut blocked, host.to_string());
            let reason = format!("{host} is not among the hosts that this run may reach");
            return Err(refusal(StatusCode::FORBIDDEN, &reason).into());
        }
        self.connect(name, port).map(Tunnel).map_err(|cause| {
            refusal(StatusCode::BAD_GATEWAY, &format!("{host} cannot be reached: {cause}")).into()
        })
    }

    fn connect(&self, name: &str, port: u16) -> io::Result<TcpStream> {
        let uri: Uri = format!("https://{name}:{port}").parse().map_err(io::Error::other)?;
        let is_local = network::is_loopback(name);
        match &self.users_proxy {
            Some(proxy) if !is_local && !proxy.is_no_proxy(&uri) => by_way_of(proxy, name, port),
            _ => {
                let is_spelt_out = is_local || network::literal_address(name).is_some();
                let mut addresses = resolve(name, port)?;
                addresses.retain(|address| is_spelt_out || !is_this_machines(address.ip()));
                connect_to_any(&addresses)
            }
        }
    }
}

/// Whether an address is one of this machine's own services or of its cloud. Anyone can point a name there.
fn is_this_machines(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.is_unspecified(),
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unicast_link_local() || v6.is_unspecified(),
    }
}

fn resolve(name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    Ok(format!("{name}:{port}").to_socket_addrs()?.collect())
}

fn connect_to_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut fault = io::Error::other("its name leads to no other machine");
    for address in addresses {
        match TcpStream::connect_timeout(address, CONNECT_TIMEOUT) {
            Ok(stream) => return Ok(stream),
            Err(cause) => fault = cause,
        }
    }
    Err(fault)
}

/// Always asks for a tunnel. On a plain connection to that proxy, the agent could go on to name any host.
fn by_way_of(proxy: &ureq::Proxy, name: &str, port: u16) -> io::Result<TcpStream> {
    if proxy.protocol() != ProxyProtocol::Http {
        return Err(io::Error::other("the address of your own proxy must start with http://"));
    }
    let mut stream = connect_to_any(&resolve(proxy.host(), proxy.port())?)?;
    let mut request = format!("CONNECT {name}:{port} HTTP/1.1\r\nHost: {name}:{port}\r\n");
    if let Some(user) = proxy.username() {
        let sign_in = format!("{user}:{}", proxy.password().unwrap_or_default());
        request += &format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(sign_in));
    }
    stream.write_all(format!("{request}\r\n").as_bytes())?;
    stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
    // A byte at a time, since what follows the head is the host's.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    stream.set_read_timeout(None)?;
    match ureq_proto::parser::try_parse_response::<64>(&head).map_err(io::Error::other)? {
        Some((_, response)) if response.status().is_success() => Ok(stream),
        _ => Err(io::Error::other("your own proxy refused it")),
    }
}

impl Tunnel {
    /// Copies bytes both ways until either side closes. `unread` is what the client sent after `head`.
    pub fn carry(self, head: &Request<()>, client: TcpStream, unread: &[u8]) -> io::Result<()> {
        let Self(host) = self;
        if head.method() == Method::CONNECT {
            (&client).write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else {
            (&host).write_all(&as_sent_to_host(head))?;
        }
        (&host).write_all(unread)?;
        client.set_read_timeout(None)?;
        host.set_nodelay(true)?;
        let copy = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        };
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, || copy(&client, &host))?;
            copy(&host, &client);
            Ok(())
        })
    }
}

/// The head of a plain request. It closes its connection, since the client's next may be for another host.
fn as_sent_to_host(head: &Request<()>) -> Vec<u8> {
    let uri = head.uri();
    let target = uri.path_and_query().map_or("/", |target| target.as_str());
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    let name = uri.host().unwrap_or_default();
    let start = format!("{} {target} HTTP/1.1\r\nhost: {name}{port}\r\n", head.method());
    let mut bytes = start.into_bytes();
    for (name, value) in head.headers() {
        if name != "host" && name != "connection" && !name.as_str().starts_with("proxy-") {
            bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
    }
    bytes.extend(b"connection: close\r\n\r\n");
    bytes
}

#[cfg(test)]
mod tests {
    use std::io::BufRead;
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn only_loopback_and_link_local_addresses_are_this_machines() {
        let is_own = |address: &str| is_this_machines(address.parse().unwrap());
        assert_eq!(
            ["127.0.0.2", "169.254.0.7", "::ffff:127.0.0.1", "fe80::1"].map(is_own),
            [true; 4]
        );
        assert_eq!(["192.0.2.1", "10.0.0.1", "2001:db8::1"].map(is_own), [false; 3]);
    }

    #[test]
    fn a_listed_host_is_reached_through_the_users_own_proxy() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://me:pw@{}", listener.local_addr().unwrap());
        let theirs = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = io::BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nhello").unwrap();
            head
        });

        let stream = by_way_of(&ureq::Proxy::new(&address).unwrap(), "docs.test", 443).unwrap();

        assert_eq!(io::read_to_string(stream).unwrap(), "hello");
        let head = theirs.join().unwrap();
        assert_eq!(head[0], "CONNECT docs.test:443 HTTP/1.1");
        assert_eq!(head[2], "Proxy-Authorization: Basic bWU6cHc=");
    }
}

//! Opening a process's ports inside its container.
//!
//! Only a program in the container can make a socket in its network. So sugarpill itself is mounted
//! there, with the libraries that it runs on. It makes the sockets, hands them to us and exits.

use std::ffi::{CStr, OsStr, OsString, c_int, c_void};
use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use nix::errno::Errno;

use super::launch::CONTROL;
use crate::error::{IoContext, Result};
use crate::runner::sandbox::Process;
use crate::runner::sandbox::process::Mount;
use crate::runner::sandbox::route::{Accepting, cannot_listen};

/// The argument with which sugarpill only listens on the ports that follow it.
pub const LISTEN: &str = "--internal-listen";

const SOCKET: &str = "ports";
const FOLDER: &str = "/run/listen";

/// The mounts and the command by which a container opens these ports.
pub fn helper(ports: &[u16]) -> Result<(Vec<Mount>, Vec<OsString>)> {
    let program = std::env::current_exe().cannot("find", "sugarpill")?;
    let inside = |path: &Path| Path::new(FOLDER).join(path.file_name().unwrap_or_default());
    let mut files = libraries();
    let mut words: Vec<OsString> = Vec::new();
    // A static build has no loader.
    let is_loader = |path: &&PathBuf| inside(path).to_string_lossy().contains("/ld-");
    if let Some(loader) = files.iter().find(is_loader) {
        words.extend([inside(loader).into(), "--library-path".into(), FOLDER.into()]);
    }
    words.extend([inside(&program).into(), LISTEN.into()]);
    words.extend(ports.iter().map(|port| port.to_string().into()));
    files.push(program);
    let mount = |host: PathBuf| Mount { at: inside(&host), host, writable: false };
    Ok((files.into_iter().map(mount).collect(), words))
}

/// The libraries of this process, by the names that they were loaded under.
fn libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn note(
        library: *mut libc::dl_phdr_info,
        _: usize,
        all: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a library with its name, and the vector that it was given below.
        unsafe {
            let name = CStr::from_ptr((*library).dlpi_name);
            (*all.cast::<Vec<PathBuf>>()).push(OsStr::from_bytes(name.to_bytes()).into());
        }
        0
    }
    let mut all: Vec<PathBuf> = Vec::new();
    // SAFETY: `note` runs only during this call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut all).cast()) };
    all.retain(|path| path.is_absolute() && path.is_file());
    all
}

/// What sugarpill does inside the container.
pub fn listen_inside(ports: impl Iterator<Item = OsString>) -> ExitCode {
    let mut ports = ports.filter_map(|port| port.to_str()?.parse().ok());
    let mut hand_over = || {
        let socket = UnixDatagram::unbound()?;
        socket.connect(Path::new(CONTROL).join(SOCKET))?;
        ports.try_for_each(|port| send(&socket, &TcpListener::bind((Ipv4Addr::LOCALHOST, port))?))
    };
    match hand_over() {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("{}", cannot_listen(cause));
            ExitCode::FAILURE
        }
    }
}

/// Our end, which takes the sockets as they come and serves them.
pub struct Ports {
    socket: UnixDatagram,
    /// They all come before the program starts, so it can add none of its own.
    awaited: std::vec::IntoIter<u16>,
    served: Vec<Accepting>,
}

impl Ports {
    pub fn awaited_in(control: &Path, process: &Process) -> Result<Self> {
        let bind = || {
            // By its own name, the folder's path may be too long for a socket.
            let folder = File::open(control)?;
            let path = format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd());
            let _ = fs::remove_file(&path);
            let socket = UnixDatagram::bind(&path)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).map(|()| socket)
        };
        let socket = bind().map_err(cannot_listen)?;
        Ok(Self { socket, awaited: process.open_ports().into_iter(), served: Vec::new() })
    }

    pub fn serve_new(&mut self, process: &Process) -> Result<()> {
        while self.awaited.len() > 0
            && let Some(listener) = receive(&self.socket)
            && let Some(port) = self.awaited.next()
        {
            self.served.push(Accepting::for_process(process, [(port, listener)])?);
        }
        Ok(())
    }
}

/// The part of a message that carries one open file.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    file: RawFd,
}

impl Rights {
    fn of(file: RawFd) -> Self {
        // SAFETY: the header holds only numbers.
        let mut header: libc::cmsghdr = unsafe { std::mem::zeroed() };
        header.cmsg_level = libc::SOL_SOCKET;
        header.cmsg_type = libc::SCM_RIGHTS;
        header.cmsg_len = (std::mem::offset_of!(Self, file) + size_of::<RawFd>()) as _;
        Self { header, file }
    }

    fn message(&mut self) -> libc::msghdr {
        // SAFETY: with null pointers and no lengths it is an empty message.
        let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
        message.msg_control = (&raw mut *self).cast();
        message.msg_controllen = size_of::<Self>() as _;
        message
    }
}

fn send(socket: &UnixDatagram, listener: &TcpListener) -> io::Result<()> {
    let mut rights = Rights::of(listener.as_raw_fd());
    // SAFETY: the message points only at `rights`.
    Errno::result(unsafe { libc::sendmsg(socket.as_raw_fd(), &rights.message(), 0) })?;
    Ok(())
}

fn receive(socket: &UnixDatagram) -> Option<TcpListener> {
    let mut rights = Rights::of(-1);
    let flags = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
    // SAFETY: the kernel writes only into `rights`, and a file that it names there is new and ours.
    unsafe {
        libc::recvmsg(socket.as_raw_fd(), &mut rights.message(), flags);
        (rights.file >= 0).then(|| TcpListener::from_raw_fd(rights.file))
    }
}

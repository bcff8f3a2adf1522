//! Reaching into the namespaces of a bubblewrap sandbox, before its program starts.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::LazyLock;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

const STACK_BYTES: usize = 64 << 10;

/// Listens on these ports of the loopback that `process` has.
///
/// A socket stays in the network that it was made in. Only a process without threads can enter that,
/// so a child makes the sockets.
pub fn listen(process: i32, ports: &[u16]) -> io::Result<Vec<TcpListener>> {
    let network = File::open(format!("/proc/{process}/ns/net"))?;
    // SAFETY: the request takes no argument, and returns a new file that nothing else owns.
    let owner = unsafe {
        OwnedFd::from_raw_fd(Errno::result(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?)
    };
    let mut listeners = Vec::with_capacity(ports.len());
    let mut made = Err(io::ErrorKind::Interrupted.into());
    // SAFETY: a plain system call.
    let enter = |space: RawFd, kind| Errno::result(unsafe { libc::setns(space, kind) });
    in_child(&mut || {
        // This fails where bubblewrap made no user namespace, and root needs none.
        let _ = enter(owner.as_raw_fd(), libc::CLONE_NEWUSER);
        let entered = enter(network.as_raw_fd(), libc::CLONE_NEWNET).map_err(io::Error::from);
        made = entered.and_then(|_| {
            ports.iter().try_for_each(|port| {
                TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).map(|new| listeners.push(new))
            })
        });
    })?;
    made.map(|()| listeners)
}

/// Runs `work` in a process that shares our memory and files. It must not allocate, lock or panic.
fn in_child(mut work: &mut dyn FnMut()) -> nix::Result<()> {
    extern "C" fn start(work: *mut c_void) -> c_int {
        // SAFETY: this is the pointer given below, whose owner waits until we exit.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() };
        0
    }
    let flags = libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_VFORK | libc::SIGCHLD;
    let mut stack = vec![0u128; STACK_BYTES / size_of::<u128>()];
    let top = stack.as_mut_ptr_range().end.cast();
    // Our handlers would count one Ctrl-C twice if they ran in the child too.
    let signals = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: the stack is aligned and unused, and `CLONE_VFORK` stops this thread while the child runs.
    let child = Errno::result(unsafe { libc::clone(start, top, flags, (&raw mut work).cast()) });
    let ended = child.and_then(|child| waitpid(Pid::from_raw(child), None));
    signals.thread_set_mask()?;
    ended.map(drop)
}

/// Has the kernel refuse `process` and its descendants more than `most` processes and threads. It
/// does nothing where the kernel would count all of the user's, and the kernel exempts root.
pub fn cap_processes(process: i32, most: u64) {
    static COUNTS_BY_NAMESPACE: LazyLock<bool> = LazyLock::new(|| {
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let version: Vec<u32> = release.split('.').take(2).flat_map(str::parse).collect();
        version >= vec![5, 14]
    });
    let users = |process: &str| fs::read_link(format!("/proc/{process}/ns/user")).ok();
    if *COUNTS_BY_NAMESPACE && users(&process.to_string()) != users("self") {
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: the kernel only reads `limit`.
        unsafe { libc::prlimit(process, libc::RLIMIT_NPROC, &limit, std::ptr::null_mut()) };
    }
}

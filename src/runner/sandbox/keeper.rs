//! The keeper: a process between us and a child, which kills the descendants that the child leaves.
//!
//! It is forked from a threaded program and never execs, so it may only make system calls: nothing
//! here allocates, locks or panics.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{mem, ptr};

use libc::{c_int, pid_t};

/// Makes the spawned process the keeper, and the program its child. Hooks added later run in the
/// program alone. SIGTERM, which the keeper also gets when we die, ends them all.
pub fn attach(command: &mut Command) {
    let ours = std::process::id().cast_signed();
    // SAFETY: the hook makes only async-signal-safe calls, on memory of its own stack.
    unsafe {
        command.pre_exec(move || {
            let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            if libc::getppid() != ours {
                libc::_exit(1);
            }
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    // Without a terminal it cannot type into the user's shell.
                    libc::setsid();
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
                    Ok(())
                }
                program => keep(program),
            }
        });
    }
}

/// # Safety
/// Closes every file but standard output and error, so only the forked keeper may call it.
unsafe fn keep(program: pid_t) -> ! {
    // SAFETY: plain system calls on memory of this stack.
    unsafe {
        // Our parent waits for one of these to close, and the others belong to other runs.
        libc::close(0);
        if libc::syscall(libc::SYS_close_range, 3, c_int::MAX, 0) != 0 {
            (3..4096).for_each(|file| _ = libc::close(file));
        }
        let mut awaited = mem::zeroed();
        libc::sigemptyset(&mut awaited);
        libc::sigaddset(&mut awaited, libc::SIGCHLD);
        libc::sigaddset(&mut awaited, libc::SIGTERM);
        let (mut status, mut code) = (0, None);
        while code.is_none() && libc::sigwaitinfo(&awaited, ptr::null_mut()) != libc::SIGTERM {
            while let ended @ 1.. = libc::waitpid(-1, &mut status, libc::WNOHANG) {
                if ended == program && libc::WIFEXITED(status) {
                    code = Some(libc::WEXITSTATUS(status));
                } else if ended == program {
                    code = Some(128 + libc::WTERMSIG(status));
                }
            }
        }
        libc::kill(-program, libc::SIGKILL);
        // Orphans become our children, so having none means that no descendant is left.
        while let reaped @ 0.. = libc::waitpid(-1, &mut status, libc::WNOHANG) {
            if reaped == 0 {
                if kill_children(libc::getpid()) == 0 {
                    break;
                }
                libc::waitpid(-1, &mut status, 0);
            }
        }
        libc::_exit(code.unwrap_or(128 + libc::SIGKILL))
    }
}

/// Kills each child of `parent`, and tells how many there were.
pub fn kill_children(parent: pid_t) -> usize {
    let mut killed = 0;
    for_each_child(parent, |child| {
        // SAFETY: a plain system call.
        killed += usize::from(unsafe { libc::kill(child, libc::SIGKILL) } == 0);
    });
    killed
}

/// Finds the children of `parent` among all processes.
pub fn for_each_child(parent: pid_t, mut visit: impl FnMut(pid_t)) {
    const LENGTH_AT: usize = mem::offset_of!(libc::dirent64, d_reclen);
    const NAME_AT: usize = mem::offset_of!(libc::dirent64, d_name);
    let mut listing = [0u8; 4096];
    // SAFETY: the kernel writes at most `listing.len()` bytes, and the folder is closed once.
    unsafe {
        let folder = libc::open(c"/proc".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        while let filled @ 1.. =
            libc::syscall(libc::SYS_getdents64, folder, listing.as_mut_ptr(), listing.len())
        {
            let mut rest = listing.get(..filled as usize).unwrap_or_default();
            while let Some(&[low, high]) = rest.get(LENGTH_AT..LENGTH_AT + 2) {
                let process = rest.get(NAME_AT..).and_then(leading_number);
                if let Some(child) = process.filter(|process| parent_of(*process) == Some(parent)) {
                    visit(child);
                }
                rest = rest.get(u16::from_ne_bytes([low, high]).into()..).unwrap_or_default();
            }
        }
        libc::close(folder);
    }
}

fn parent_of(process: pid_t) -> Option<pid_t> {
    let (mut path, mut line) = ([0u8; 32], [0u8; 128]);
    write!(&mut path[..], "/proc/{process}/stat").ok()?;
    // SAFETY: the path ends in zeros, the read stays inside `line`, and the file is closed once.
    let count = unsafe {
        let file = libc::open(path.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC);
        let count = libc::read(file, line.as_mut_ptr().cast(), line.len());
        libc::close(file);
        count
    };
    // The line reads `pid (name) state parent ...`, and the name may hold anything.
    let line = line.get(..usize::try_from(count).ok()?)?;
    let name_end = line.iter().rposition(|byte| *byte == b')')?;
    leading_number(line.get(name_end + ") S ".len()..)?)
}

fn leading_number(bytes: &[u8]) -> Option<pid_t> {
    let digits = bytes.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

//! The sandbox that is in the Linux kernel, and needs nothing installed.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::Process;
use super::view::View;
use crate::error::{Error, Result};

/// Before this version no file could be moved between folders, which breaks most tools.
const OLDEST: ABI = ABI::V2;
const CURRENT: ABI = ABI::V9;

const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];
/// Semaphores live here, and Python's `multiprocessing` needs them.
const SHARED_MEMORY: &str = "/dev/shm";

pub fn command(process: &Process, view: &View) -> Result<Command> {
    let rules = rules(process, view).ok().flatten();
    let rules = rules.ok_or_else(|| Error::new("the kernel does not offer it"))?;
    let filter = (!process.network).then(no_network).transpose();
    let filter = filter.map_err(|cause| Error::new(format!("cannot cut the network: {cause}")))?;
    let mut command = process.unconfined();
    // SAFETY: the hook makes only system calls, on memory that it owns.
    unsafe {
        command.pre_exec(move || {
            // Drop root's capabilities, which would bypass the rules. This is capset's version 3 layout.
            let (mut header, none) = ([0x2008_0522u32, 0], [0u32; 6]);
            let confined = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) == 0
                && libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) == 0
                && filter.as_ref().is_none_or(|filter| seccompiler::apply_filter(filter).is_ok());
            if confined { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::ENOTSUP)) }
        });
    }
    Ok(command)
}

fn rules(process: &Process, view: &View) -> Result<Option<OwnedFd>, RulesetError> {
    let (read, all) = (AccessFs::from_read(CURRENT), AccessFs::from_all(CURRENT));
    let mounts = |writable: bool| {
        process.all_mounts().filter(move |mount| mount.writable == writable).map(|m| &m.host)
    };
    let holds_no_rule = |path: &&Path| !view.rules.keys().any(|ruled| ruled.starts_with(path));
    let shared_memory = Some(Path::new(SHARED_MEMORY)).filter(holds_no_rule);
    let unlisted = AccessFs::ReadFile
        | AccessFs::WriteFile
        | AccessFs::Truncate
        | AccessFs::MakeReg
        | AccessFs::RemoveFile;
    let rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(CURRENT))?
        .create()?
        .add_rules(path_beneath_rules(view.allowed(), read))?
        .add_rules(path_beneath_rules(["/proc", "/sys"], read))?
        .add_rules(path_beneath_rules(DEVICES, all))?
        .add_rules(path_beneath_rules(shared_memory, unlisted))?
        .add_rules(path_beneath_rules(mounts(false), read))?
        .add_rules(path_beneath_rules(mounts(true), all))?;
    Ok(rules.into())
}

/// A seccomp filter that refuses all but Unix sockets, since Landlock cannot stop all traffic. It also
/// refuses io_uring, which could open a socket past the filter.
fn no_network() -> Result<BpfProgram, BackendError> {
    let unix = libc::AF_UNIX as u64;
    let not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, unix)?;
    let refused = [
        (libc::SYS_socket, vec![SeccompRule::new(vec![not_local])?]),
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(refused.into(), SeccompAction::Allow, refusal, architecture)?.try_into()
}

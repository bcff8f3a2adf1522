//! The sandbox that is in the Linux kernel, and needs nothing installed.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::view::View;
use super::{Process, SandboxGap};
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
    let has_ports = !process.open_ports().is_empty();
    let filter = (!process.network).then(|| socket_filter(has_ports)).transpose();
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
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(CURRENT))?;
    let tcp = AccessNet::BindTcp | AccessNet::ConnectTcp;
    let mut ports = Vec::new();
    if !process.network {
        rules = rules.handle_access(tcp)?;
        ports = process.open_ports();
    }
    let rules = rules
        .create()?
        .add_rules(ports.into_iter().map(|port| Ok::<_, RulesetError>(NetPort::new(port, tcp))))?
        .add_rules(path_beneath_rules(view.allowed(), read))?
        .add_rules(path_beneath_rules(["/proc", "/sys"], read))?
        .add_rules(path_beneath_rules(DEVICES, all))?
        .add_rules(path_beneath_rules(shared_memory, unlisted))?
        .add_rules(path_beneath_rules(mounts(false), read))?
        .add_rules(path_beneath_rules(mounts(true), all))?;
    Ok(rules.into())
}

/// Landlock's rules name a port and no host. Before Linux 6.7 it has none.
pub fn network_gap() -> SandboxGap {
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    match rules.handle_access(AccessNet::ConnectTcp) {
        Ok(_) => SandboxGap::OtherHosts,
        Err(_) => SandboxGap::Network,
    }
}

/// A seccomp filter that refuses the traffic which Landlock cannot stop: all but Unix sockets and, if
/// `has_ports`, plain TCP. It also refuses io_uring, which could open a socket past the filter.
fn socket_filter(has_ports: bool) -> Result<BpfProgram, BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    const DOMAIN: u8 = 0;
    const TYPE: u8 = 1;
    const PROTOCOL: u8 = 2;
    let rule = |conditions: &[(u8, SeccompCmpOp, i32)]| {
        let conditions = conditions.iter().map(|(argument, test, value)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, test.clone(), *value as u64)
        });
        SeccompRule::new(conditions.collect::<Result<_, _>>()?)
    };
    let not_unix = (DOMAIN, Ne, libc::AF_UNIX);
    let mut sockets = vec![rule(std::slice::from_ref(&not_unix))?];
    if has_ports {
        let internet = || (DOMAIN, Eq, libc::AF_INET);
        sockets = vec![
            // Node asks netlink for the interfaces, and fails without an answer.
            rule(&[not_unix, (DOMAIN, Ne, libc::AF_INET), (DOMAIN, Ne, libc::AF_NETLINK)])?,
            rule(&[internet(), (PROTOCOL, Ne, 0), (PROTOCOL, Ne, libc::IPPROTO_TCP)])?,
        ];
        // Every type but a stream has one of these bits.
        for bit in [2, 4, 8] {
            sockets.push(rule(&[internet(), (TYPE, MaskedEq(bit as u64), bit)])?);
        }
    }
    // TCP Fast Open connects without `connect`, which is what Landlock checks.
    let fast_open =
        |flags| rule(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)]);
    let refused = [
        (libc::SYS_socket, sockets),
        (libc::SYS_sendto, vec![fast_open(3)?]),
        (libc::SYS_sendmsg, vec![fast_open(2)?]),
        (libc::SYS_sendmmsg, vec![fast_open(3)?]),
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(refused.into(), SeccompAction::Allow, refusal, architecture)?.try_into()
}

//! The sandbox of macOS, through `sandbox-exec`. It has never been run on a Mac.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use nix::errno::Errno;

use super::Process;
use super::view::View;
use crate::error::{IoContext, Result};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const BASE: &str = include_str!("seatbelt.sb");

/// The file by which [`START`] holds a [`Lifeline`].
const LIFELINE: i32 = 9;
const ENDING_TIME: Duration = Duration::from_secs(2);

/// Starts the program, and beside it a shell that waits for the lifeline to close and then kills all
/// that it may signal. The profile makes that this sandbox's processes, whatever their group, and the
/// first line makes sure of it. The variables move what zsh and Xcode's tools would write elsewhere.
const START: &str = r#"if kill -0 $PPID 2>/dev/null; then echo signals leave the sandbox >&2; exit 126; fi
(set -m; { read closed <&9; kill -9 -1; } >/dev/null 2>&1 &)
export TMPPREFIX="$TMPDIR/zsh" xcrun_db="$TMPDIR/xcrun_db"
exec "$@" 9<&-"#;

/// Of the Unix sockets, only the resolver's. Docker's would lead out of the sandbox.
const WHOLE_NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;
const OWN_SERVERS: &str = "(allow network-bind network-inbound (local ip \"localhost:*\"))\n";

/// Ends every process of a sandbox when it is dropped, or when we die.
pub struct Lifeline(UnixStream);

impl Drop for Lifeline {
    fn drop(&mut self) {
        let _ = self.0.set_read_timeout(Some(ENDING_TIME));
        let _ = self.0.shutdown(Shutdown::Write);
        // The other end closes once the processes are killed.
        let _ = self.0.read(&mut [0]);
    }
}

pub fn command(process: &Process, view: &View) -> Result<(Command, Lifeline)> {
    let mut command = Command::new(PROGRAM);
    let mut profile = String::from(BASE);
    for (index, (rule, filter, path)) in file_rules(process, view).into_iter().enumerate() {
        // As a parameter, no path can be read as part of the profile.
        command.arg("-D").arg(parameter(index, path));
        profile += &format!("({rule} ({filter} (param \"P{index}\")))\n");
    }
    profile += &network_rules(process);
    command.arg("-p").arg(profile).args(["/bin/sh", "-c", START, "sh"]).args(&process.words);

    let (ours, theirs) = UnixStream::pair().cannot("start", PROGRAM)?;
    // SAFETY: the hook makes only system calls.
    unsafe {
        command.pre_exec(move || {
            Errno::result(libc::dup2(theirs.as_raw_fd(), LIFELINE))?;
            Errno::result(libc::fcntl(LIFELINE, libc::F_SETFD, 0))
                .map(drop)
                .map_err(io::Error::from)
        });
    }
    Ok((command, Lifeline(ours)))
}

fn file_rules<'a>(process: &'a Process, view: &'a View) -> Vec<(&'a str, &'a str, &'a Path)> {
    const READ: &str = "allow file-read-data";
    let mut rules = Vec::new();
    for path in view.rules.keys() {
        let rule = if view.shows(path) { READ } else { "deny file-read-data" };
        rules.push((rule, "subpath", path.as_path()));
    }
    // Claude Code lists the folders above its workspace. They hold only random names.
    rules.extend(process.folder.host.ancestors().skip(1).map(|above| (READ, "literal", above)));
    for mount in process.all_mounts() {
        rules.push((READ, "subpath", &mount.host));
        // A Unix socket is the network too.
        let writing =
            ["allow file-write*", "allow network*"].into_iter().filter(|_| mount.writable);
        rules.extend(writing.map(|rule| (rule, "subpath", mount.host.as_path())));
    }
    rules
}

/// The loopback is the machine's. A grader needs it for its own servers, and an agent is kept to its ports.
fn network_rules(process: &Process) -> String {
    if process.network {
        return WHOLE_NETWORK.to_owned();
    }
    let mut ports: Vec<String> = process.open_ports().iter().map(u16::to_string).collect();
    if ports.is_empty() {
        ports.push("*".into());
    }
    let allow =
        |port: &String| format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
    OWN_SERVERS.to_owned() + &ports.iter().map(allow).collect::<String>()
}

fn parameter(index: usize, path: &Path) -> OsString {
    let mut parameter = OsString::from(format!("P{index}="));
    parameter.push(path);
    parameter
}

#[cfg(test)]
mod tests {
    use super::super::view::Access;
    use super::*;

    #[test]
    fn an_inner_rule_follows_the_outer_one_and_paths_stay_out_of_the_profile() {
        let rules = [("/opt/\")", Access::Hide), ("/opt", Access::Show)];
        let view =
            View { rules: rules.map(|(at, rule)| (at.into(), rule)).into(), ..View::default() };

        let (command, _lifeline) =
            command(&Process::shell(":", Path::new("/work")), &view).unwrap();

        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap().to_owned()).collect();
        drop(command);
        assert_eq!(
            args[..8],
            ["-D", "P0=/opt", "-D", "P1=/opt/\")", "-D", "P2=/", "-D", "P3=/work"]
        );
        let profile = args.iter().find_map(|arg| arg.strip_prefix(BASE)).unwrap();
        let rules: Vec<_> = profile.lines().collect();
        assert_eq!(rules[0], r#"(allow file-read-data (subpath (param "P0")))"#);
        assert_eq!(rules[1], r#"(deny file-read-data (subpath (param "P1")))"#);
        assert_eq!(rules[2], r#"(allow file-read-data (literal (param "P2")))"#);
    }

    #[test]
    fn a_process_with_open_ports_may_connect_to_no_other() {
        let rules = network_rules(&Process::shell(":", Path::new("/work")).local_ports([11434]));
        assert_eq!(
            rules.strip_prefix(OWN_SERVERS),
            Some("(allow network-outbound (remote ip \"localhost:11434\"))\n")
        );
    }
}

//! The sandbox of macOS, through `sandbox-exec`. It has never been run on a Mac.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::Process;
use super::view::View;

/// Later rules outrank earlier ones. Files are denied by default, but `stat` must work on the
/// folders above a workspace. The last rule hides the agents' machine-wide settings and rules.
const PREAMBLE: &str = r#"(version 1)
(allow default)
(deny file-read-data file-write*)
(deny signal)
(allow signal (target same-sandbox))
(allow file-read-data (literal "/") (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot") (subpath "/Library") (subpath "/Applications")
  (subpath "/private/var/db") (subpath "/private/var/select") (subpath "/dev"))
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty")
  (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny file-read-data (subpath "/Library/Managed Preferences")
  (subpath "/Library/Application Support/ClaudeCode")
  (subpath "/Library/Application Support/GeminiCli")
  (subpath "/Library/Application Support/opencode"))
"#;

/// Moves the files that zsh and Xcode's tools, such as `git`, would write outside `TMPDIR`.
const START: &str = r#"export TMPPREFIX="$TMPDIR/zsh" xcrun_db="$TMPDIR/xcrun_db"; exec "$@""#;

const NO_NETWORK: &str = r#"(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

pub fn command(process: &Process, view: &View) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = String::from(PREAMBLE);
    let shown = view.rules.keys().map(|path| {
        let rule = if view.shows(path) { "allow file-read-data" } else { "deny file-read-data" };
        (rule, path.as_path())
    });
    let mounted = process.all_mounts().map(|mount| match mount.writable {
        true => ("allow file-read-data file-write*", mount.host.as_path()),
        false => ("allow file-read-data", mount.host.as_path()),
    });
    for (index, (rule, path)) in shown.chain(mounted).enumerate() {
        // As a parameter, no path can be read as part of the profile.
        command.arg("-D").arg(parameter(index, path));
        profile += &format!("({rule} (subpath (param \"P{index}\")))\n");
    }
    if !process.network {
        profile += NO_NETWORK;
    }
    command.arg("-p").arg(profile).args(["/bin/sh", "-c", START, "sh"]).args(&process.words);
    command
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

        let command = command(&Process::shell(":", Path::new("/work")), &view);

        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        assert_eq!(args[..6], ["-D", "P0=/opt", "-D", "P1=/opt/\")", "-D", "P2=/work"]);
        let rules: Vec<_> = args[7].strip_prefix(PREAMBLE).unwrap().lines().take(4).collect();
        assert_eq!(rules[0], r#"(allow file-read-data (subpath (param "P0")))"#);
        assert_eq!(rules[1], r#"(deny file-read-data (subpath (param "P1")))"#);
        assert_eq!(rules[3], "(deny network*)");
    }
}

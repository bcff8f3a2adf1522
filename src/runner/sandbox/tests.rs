use std::fs;
use std::net::TcpListener;
use std::sync::mpsc;

use super::*;

/// Each sandbox that starts here.
fn confining(hidden: &[PathBuf]) -> Vec<Sandbox> {
    let started = SandboxKind::NATIVE.iter().flat_map(|kind| Sandbox::of_kind(*kind, hidden));
    let started: Vec<Sandbox> = started.collect();
    assert!(!started.is_empty(), "no sandbox starts here");
    started
}

fn all() -> impl Iterator<Item = Sandbox> {
    confining(&[]).into_iter().chain([Sandbox::none()])
}

fn printed(process: Process, sandbox: &Sandbox) -> String {
    String::from_utf8(process.run(sandbox).unwrap().stdout).unwrap()
}

#[test]
fn every_backend_reports_the_same_exit_codes() {
    let folder = scratch().unwrap();
    for sandbox in all() {
        let exit = |process: Process| process.run(&sandbox).unwrap().exit;
        let shell = |line| exit(Process::shell(line, folder.path()));
        assert_eq!(shell("echo 'bwrap: no' >&2; exit 1"), Termination::Code(1));
        assert_eq!(shell("kill -9 $$"), Termination::Code(137), "{}", sandbox.kind());
        assert_eq!(exit(Process::new("/no/such/program", folder.path())), Termination::Code(127));
    }
}

#[test]
fn input_larger_than_a_pipe_arrives_whole_or_may_go_unread() {
    let (folder, input) = (scratch().unwrap(), "line\n".repeat(200_000));
    for sandbox in all() {
        assert!(printed(Process::shell("cat", folder.path()).stdin(&input), &sandbox) == input);
        assert_eq!(
            printed(Process::shell("echo hi", folder.path()).stdin(&input), &sandbox),
            "hi\n"
        );
    }
}

#[test]
fn kept_output_is_the_start_and_the_end() {
    let folder = scratch().unwrap();
    let process = Process::shell("echo one; head -c 300000 /dev/zero; echo two", folder.path());
    let kept = printed(process.output_kept(8), &Sandbox::none());
    assert_eq!(kept, "one\n\n[300000 bytes left out]\ntwo\n");
}

#[test]
fn a_refused_line_ends_the_process() {
    let folder = scratch().unwrap();
    for sandbox in all() {
        let process = Process::shell("echo go; echo stop; sleep 500; echo late", folder.path());
        let finished = process.run_while(&sandbox, &mut |line| line != b"stop").unwrap();
        assert_eq!(
            (finished.exit, &finished.stdout[..]),
            (Termination::Code(137), &b"go\nstop\n"[..])
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn only_a_process_with_the_network_reaches_a_server() {
    let (folder, server) = (scratch().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let line = format!("git ls-remote git://{}/x", server.local_addr().unwrap());
    let (sender, visits) = mpsc::channel();
    std::thread::spawn(move || server.incoming().try_for_each(|_visit| sender.send(())));
    for sandbox in confining(&[]) {
        for network in [false, true] {
            Process::shell(&line, folder.path()).network(network).run(&sandbox).unwrap();
            assert_eq!(visits.try_iter().count(), usize::from(network), "{}", sandbox.kind());
        }
    }
}

#[test]
fn another_runs_folder_and_a_hidden_one_stay_unread_below_a_readable_one() {
    let (ours, theirs, outer) =
        (scratch().unwrap(), scratch().unwrap(), tempfile::tempdir().unwrap());
    let hidden = outer.path().join("hidden");
    fs::create_dir(&hidden).unwrap();
    let files = [outer.path(), &hidden, theirs.path()].map(|folder| folder.join("file"));
    for (file, text) in files.iter().zip(["shown", "hidden", "theirs"]) {
        fs::write(file, text).unwrap();
    }
    for sandbox in confining(std::slice::from_ref(&hidden)) {
        let process = Process::new("cat", ours.path()).args(&files);
        let process = process.reading([outer.path(), &hidden, scratch::parent().unwrap()]);
        assert_eq!(printed(process, &sandbox), "shown", "{}", sandbox.kind());
    }
}

#[test]
fn a_read_only_mount_takes_no_write() {
    let (folder, given) = (scratch().unwrap(), scratch().unwrap());
    fs::write(given.path().join("file"), "kept").unwrap();
    for sandbox in confining(&[]) {
        let process =
            Process::shell("echo edit >> $T/file; rm -f $T/file; cat $T/file", folder.path())
                .read_only(given.path(), "/tests")
                .env("T", sandbox.inside(given.path(), "/tests"));
        assert_eq!(printed(process, &sandbox), "kept", "{}", sandbox.kind());
    }
}

#[test]
fn a_workspace_can_appear_inside_a_system_folder() {
    let folder = scratch().unwrap();
    for sandbox in confining(&[]) {
        let process =
            Process::shell("touch made && pwd", folder.path()).workdir(Some("/usr/no/app"));
        let inside = sandbox.inside(folder.path(), "/usr/no/app");
        assert_eq!(Path::new(printed(process, &sandbox).trim()), inside);
        fs::remove_file(folder.path().join("made")).unwrap();
    }
}

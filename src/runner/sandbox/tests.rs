use std::fs;
use std::io::Write;
use std::net::TcpListener;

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
    let (sender, visits) = std::sync::mpsc::channel();
    std::thread::spawn(move || server.incoming().try_for_each(|_visit| sender.send(())));
    for sandbox in confining(&[]) {
        for network in [false, true] {
            Process::shell(&line, folder.path()).network(network).run(&sandbox).unwrap();
            assert_eq!(visits.try_iter().count(), usize::from(network), "{}", sandbox.kind());
        }
    }
}

/// A server on the loopback that answers each connection with a word.
fn answering(word: &'static str) -> u16 {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        server.incoming().flatten().try_for_each(|mut it| writeln!(it, "{word}"))
    });
    port
}

/// Prints what each of these ports answers.
fn visiting(ports: &[u16], folder: &Path) -> Process {
    let visit = "for port; do cat </dev/tcp/127.0.0.1/$port; done";
    Process::new("bash", folder).args(["-c", visit, "bash"]).args(ports.iter().map(u16::to_string))
}

#[test]
fn a_process_reaches_its_route_and_its_listed_ports_and_no_other() {
    let folder = scratch().unwrap();
    let (listed, other) = (answering("listed"), answering("other"));
    for sandbox in confining(&[]) {
        let answer = |word| move |socket| drop(writeln!(fs::File::from(socket), "{word}"));
        let route = sandbox.route(answer("route")).unwrap();
        let neighbour = sandbox.route(answer("neighbour")).unwrap();
        let ports = [route.address().port(), listed, other, neighbour.address().port()];
        let process = || visiting(&ports, folder.path()).through(&route);
        let kind = sandbox.kind();

        assert_eq!(printed(process(), &sandbox), "route\n", "{kind}");
        assert_eq!(printed(process().local_ports([listed]), &sandbox), "route\nlisted\n", "{kind}");
        assert!(printed(process().network(true), &sandbox).starts_with("route\nlisted\nother\n"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_route_opens_no_way_for_datagrams() {
    let folder = scratch().unwrap();
    let server = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let send = format!("echo x >/dev/udp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for sandbox in confining(&[]) {
        let route = sandbox.route(drop).unwrap();
        for network in [false, true] {
            let process = Process::new("bash", folder.path()).args(["-c", &send]);
            process.through(&route).network(network).run(&sandbox).unwrap();
            assert_eq!(server.recv(&mut [0; 8]).is_ok(), network, "{}", sandbox.kind());
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bubblewrap_gives_the_machine_a_neutral_name() {
    let folder = scratch().unwrap();
    for sandbox in confining(&[]).iter().filter(|sandbox| sandbox.remaps()) {
        assert_eq!(printed(Process::shell("uname -n", folder.path()), sandbox), "localhost\n");
    }
}

#[test]
fn a_process_is_ended_at_each_limit_and_told_which() {
    let limits = Limits { processes: 20, memory_mb: 40, disk_mb: 8 };
    let greedy = [
        ("for n in $(seq 30); do sleep 60 & done", "20 processes"),
        ("held=$(head -c 60000000 /dev/zero | tr '\\0' x)", "40 MiB of memory"),
        (
            "for n in $(seq 500); do head -c 1000000 /dev/zero > $n; sleep 0.01; done",
            "8 MiB on disk",
        ),
    ];
    for sandbox in confining(&[]) {
        let sandbox = Sandbox { limits, ..sandbox };
        for (line, limit) in greedy {
            let folder = scratch().unwrap();
            let process =
                Process::new("bash", folder.path()).args(["-c", &format!("{line}; sleep 60; :")]);
            let finished = process.run(&sandbox).unwrap();
            let said = String::from_utf8_lossy(&finished.stderr);
            assert_eq!(finished.exit, Termination::Code(137), "{}: {said}", sandbox.kind());
            assert!(said.lines().last().unwrap().contains(limit), "{said}");
        }
    }
}

#[test]
fn a_process_in_a_group_of_its_own_ends_with_its_run() {
    let folder = scratch().unwrap();
    let beat = folder.path().join("beat");
    let line = "set -m; (while :; do : > beat; sleep 0.02; done) >/dev/null 2>&1 & until [ -e beat ]; do :; done";
    for sandbox in confining(&[]) {
        Process::new("bash", folder.path()).args(["-c", line]).run(&sandbox).unwrap();
        fs::remove_file(&beat).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        assert!(!beat.exists(), "{}", sandbox.kind());
    }
}

#[test]
fn a_process_can_make_a_unix_socket_and_a_terminal() {
    let folder = scratch().unwrap();
    let script = "import os, socket, tempfile
path = tempfile.mkdtemp() + '/socket'
server = socket.socket(socket.AF_UNIX); server.bind(path); server.listen()
socket.socket(socket.AF_UNIX).connect(path)
print(os.isatty(os.openpty()[1]))";
    for sandbox in confining(&[]).iter().filter(|sandbox| sandbox.kind() != SandboxKind::Landlock) {
        let process = Process::new("python3", folder.path()).args(["-c", script]);
        assert_eq!(printed(process, sandbox), "True\n", "{}", sandbox.kind());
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

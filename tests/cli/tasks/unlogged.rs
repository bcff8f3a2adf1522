//! Work that the grader gets and the logs do not hold.

use super::{SUITE, small_study};
use crate::support::{Collection, Says};

fn finished(agent: &str, grader: &str) -> Collection {
    let collection = small_study();
    collection
        .write(format!("{SUITE}/tests/test.sh"), format!("grep -qs OKAPI answer.txt || {grader}"));
    collection.write_claim("s", agent, "");
    collection.finish("s");
    collection
}

fn passes(collection: &Collection) -> usize {
    collection.runs("s").iter().filter(|run| run["pass"] == true).count()
}

#[test]
fn a_package_that_the_agent_installed_is_there_for_the_grader() {
    let agent = "mkdir -p node_modules/shout; echo true > node_modules/shout/run";
    let collection = finished(agent, "test -f node_modules/shout/run");
    assert_eq!(passes(&collection), 6);
    collection
        .sugarpill(["verify", "s", "--regrade"])
        .says("its grade rests on what the logs do not hold: node_modules/")
        .never_says("disagree");
}

#[test]
fn a_made_up_key_reaches_the_grader_and_not_the_logs() {
    let agent = "printf 'AKIA%s\\n' MADEUPMADEUP0000 > fixture; git add -A; git commit -qm Add";
    let collection = finished(agent, "git show HEAD:fixture | grep -E 'AKIA[A-Z0-9]{16}'");
    assert_eq!(passes(&collection), 6);
    let found = collection.program("grep").args(["-r", "AKIAMADEUP", "logs"]).output().unwrap();
    assert_eq!(found.status.code(), Some(1), "{found:?}");
}

use predicates::str::contains;

use super::model_server::{ModelServer, say};
use super::{STUDY, registered};

#[test]
fn a_change_of_the_model_that_answers_stops_the_study_until_it_is_accepted() {
    let mut requests = 0;
    let server = ModelServer::start(move |_| {
        requests += 1;
        (if requests <= 6 { "m-january" } else { "m-june" }.into(), say("Done."))
    });
    let collection =
        registered("", &format!("{}\nprices: {{m: {{input: 2, output: 10}}}}", server.agent()));

    for _ in 0..2 {
        collection.sugarpill(["run", STUDY]).code(3).stderr(contains("from m-january to m-june"));
        assert_eq!(collection.runs(STUDY).len(), 6);
    }
    collection.sugarpill(["run", STUDY, "--accept-change"]).success();

    collection.sugarpill(["verdict", STUDY]).stdout(contains("m-june"));
    assert_eq!(
        collection.runs(STUDY)[0]["metrics"]["cost_usd"],
        0.003,
        "tokens at the registered price"
    );
}

#[test]
fn an_edit_to_the_agents_script_stops_the_study_until_it_is_accepted() {
    let collection = registered("sh agent.sh", "");
    collection.write("agent.sh", "echo draft > answer.txt\n");
    collection.sugarpill(["run", STUDY, "--shard", "1/2"]).success();

    collection.write("agent.sh", "echo OKAPI > answer.txt\n");

    collection.sugarpill(["run", STUDY]).code(3).stderr(contains("version changed"));
    assert_eq!(collection.runs(STUDY).len(), 12);
    collection.sugarpill(["run", STUDY, "--accept-change"]).success();
}

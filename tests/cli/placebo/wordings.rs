//! A study's placebos in version 2: wordings, stored arms, and an author's own.

use std::collections::BTreeMap;

use crate::support::{Collection, Says};

/// Passes under the skill, and keeps a checksum of whatever it was told.
const KEEPS_ITS_RULES: &str =
    "if grep -qs OKAPI AGENTS.md; then echo OKAPI; else cat AGENTS.md | cksum; fi | tee answer.txt";

const STYLE: &str = "---\nname: sign-off\ndescription: Use when writing an answer file.\n---\n\n\
# House voice\n\nPrefer familiar everyday verbs, and let your sentences flow naturally into their neighbours.\n\
Choose British spelling wherever two accepted forms exist, since colleagues abroad expect that courtesy.\n\
Avoid exclamation marks, jokes, slang, and any fashionable business jargon that you may hear in the corridors of offices.\n";

#[test]
fn the_texts_are_dealt_over_the_blocks_and_no_stored_arm_looks_like_a_skill() {
    let collection = Collection::with_study("signed", KEEPS_ITS_RULES);
    collection.write_claim("signed", KEEPS_ITS_RULES, "");
    collection.finish("signed");
    collection.sugarpill(["verify"]).success();

    let mut tasks_by_wording = BTreeMap::new();
    for run in
        collection.runs("signed").iter().filter(|run| run["arm"] != "on" && run["arm"] != "off")
    {
        let patch =
            collection.read(format!("logs/signed/{}/changes.patch", run["id"].as_str().unwrap()));
        *tasks_by_wording.entry(patch).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(tasks_by_wording.into_values()), [1; 8]);
    assert_eq!(collection.git(["ls-files", "*/SKILL.md"]), "candidates/sign-off/SKILL.md");

    collection.edit("placebos/signed/matched-3/SKILL.arm.md", "# ", "# Sign ");
    collection
        .sugarpill(["verify"])
        .code(1)
        .says("the placebo `matched-3` changed after it was registered");
}

#[test]
fn an_authors_own_placebo_may_give_orders_in_a_study() {
    let collection = Collection::with_study("signed", KEEPS_ITS_RULES);
    collection.write("placebos/signed/style/SKILL.md", STYLE);
    let lint =
        ["placebo", "lint", "--skill", "candidates/sign-off", "--placebo", "placebos/signed/style"];
    collection.sugarpill(lint).code(1).says("directive: gives an order");
    collection.sugarpill(lint.into_iter().chain(["--allow-orders"])).success();

    collection.sugarpill(["register", "signed"]).success().says("directive (warning)");
    collection.sugarpill(["register", "signed"]).success().says("registered already");
    collection.sugarpill(["verify"]).says("signed");
}

#[test]
fn a_name_that_the_skill_shares_with_a_test_is_no_finding_of_a_placebo() {
    let collection = Collection::with_study("signed", KEEPS_ITS_RULES);
    collection.edit("candidates/sign-off/SKILL.md", "Readers rely", "Readers of `house_mail` rely");
    collection.edit("holdout/answers/tests/test.sh", "grep", "test ! -e house_mail && grep");

    collection
        .sugarpill(["register", "signed"])
        .success()
        .says("warning: the skill itself, on line")
        .never_says("placebos/signed");
}

#[test]
fn the_generator_writes_eight_texts_that_pass_the_plain_lint() {
    let collection = Collection::with_study("signed", KEEPS_ITS_RULES);
    let skill = ["--skill", "candidates/sign-off"];
    let generate = ["placebo", "generate", "--out", "out"];
    let made = collection.json(generate.into_iter().chain(skill));
    let arms: Vec<_> = made["placebos"].as_array().unwrap().iter().map(|one| &one["arm"]).collect();
    assert_eq!(arms[..5], ["matched", "matched-2", "matched-3", "matched-4", "matched-5"]);
    assert_eq!(arms[5..], ["shuffled", "shuffled-2", "shuffled-3"]);
    collection
        .sugarpill(["placebo", "lint", "--placebo", "out/matched-4"].into_iter().chain(skill))
        .success();
}

//! Over seeded histories, everything that shows a skill's label shows the same one.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use regex::Regex;
use serde_json::Value;

use super::labels::{finish_signed, merged, with_runner};
use super::report;
use crate::support::{Collection, FOLLOWS_THE_SKILL, LIKES_ANY_TEXT, SKILL};

const NEEDS_NO_HELP: &str = "echo OKAPI > answer.txt";

#[derive(Clone, Copy, Debug)]
enum Step {
    SignedAdmission,
    UnsignedAdmission,
    Rejection,
    AdmissionOnNewModel,
    NoRoomOnNewModel,
    MinorEdit,
    Rewrite,
    Rename,
    Withdrawal,
}

/// One skill, and what has happened to it.
struct History {
    collection: Collection,
    /// The commit that has the tasks and no skill, against which the gate rules on every skill.
    start: String,
    name: String,
    studies: Vec<String>,
    steps: Vec<Step>,
}

impl History {
    fn new() -> Self {
        let collection = with_runner();
        // So few that a perfect result fails a late attempt, and the count decides the label.
        collection.write_suite("holdout/answers", 12);
        collection.commit("Add the tasks");
        let start = collection.git(["rev-parse", "HEAD"]);
        collection.write("skills/sign-off/SKILL.md", SKILL);
        collection.commit("Add the skill");
        Self { collection, start, name: "sign-off".into(), studies: Vec::new(), steps: Vec::new() }
    }

    fn take(&mut self, step: Step) {
        let number = self.steps.len();
        let collection = &self.collection;
        let folder = format!("skills/{}", self.name);
        let file = format!("{folder}/SKILL.md");
        let last_study = self.studies.last().cloned();
        let mut study = |agent: &str, model: &str, is_signed: bool| {
            let study = format!("study-{number}");
            let run = Value::from(agent);
            let agent = format!("agent: {{kind: command, run: {run}, models: [{model}]}}");
            collection.write_claim(&study, "", &format!("skill: {folder}\n{agent}"));
            if is_signed {
                finish_signed(collection, &study)
            } else {
                collection.finish(&study)
            }
            self.studies.push(study);
        };
        let new_model = format!("model-{number}");
        merged(collection, || match step {
            Step::SignedAdmission => study(FOLLOWS_THE_SKILL, "first", true),
            Step::UnsignedAdmission => study(FOLLOWS_THE_SKILL, "first", false),
            Step::Rejection => study(LIKES_ANY_TEXT, "first", true),
            Step::AdmissionOnNewModel => study(FOLLOWS_THE_SKILL, &new_model, true),
            Step::NoRoomOnNewModel => study(NEEDS_NO_HELP, &new_model, true),
            Step::MinorEdit => collection.edit(&file, "very ", "very very "),
            Step::Rewrite => {
                collection.edit(&file, "Readers", "Be sure of this one thing. Readers")
            }
            Step::Rename => {
                let name = format!("closing-{number}");
                collection.edit(&file, &format!("name: {}", self.name), &format!("name: {name}"));
                collection.git(["mv", &folder, &format!("skills/{name}")]);
                self.name = name;
            }
            Step::Withdrawal => {
                // It may be withdrawn already, which is refused.
                if let Some(study) = &last_study {
                    collection.sugarpill(["withdraw", study, "--reason", "A mistake."]);
                }
            }
        });
        self.steps.push(step);
    }

    /// The skill's label, once every place is seen to agree on it.
    fn label(&self) -> String {
        let Self { collection, name, steps, .. } = self;
        let find = |pattern: &str, text: &str| {
            let found = Regex::new(pattern).unwrap().captures(text);
            found.unwrap_or_else(|| panic!("{steps:?}: no {pattern} in {text}"))[1].to_owned()
        };
        let in_json = |all: Value| {
            let mut skills = all["skills"].as_array().unwrap().iter();
            let own = skills.find(|skill| skill["path"] == format!("skills/{name}").as_str());
            let label = own.and_then(|skill| skill["label"].as_str());
            let label = label.unwrap_or_else(|| panic!("{steps:?}: {all}"));
            label.replace("self_", "self-").replace('_', " ")
        };
        let gate = in_json(collection.json(["gate", "--base", &self.start]));
        let status = in_json(collection.json(["status"]));
        let site = collection.outside("site");
        collection.sugarpill(["report", "--html", site.to_str().unwrap()]).success();
        let readme = report(collection);
        let badge = collection.read(format!("receipts/skills/{name}.badge.svg"));
        let page = collection.read(site.join(format!("by-skill/{name}.html")));
        let shown = [
            gate,
            find(&format!(r"\| {name} \| [^*]*\*\*([^*]+)"), &readme),
            find("<title>sugarpill: ([^<]+)", &badge),
            find(r#"class="pill \w+">([^<]+)"#, &page),
            find(r#"strong marked \w+">([^<]+)"#, &collection.read(site.join("index.html"))),
        ];
        assert!(shown.iter().all(|label| *label == status), "{steps:?}: {status}, {shown:?}");
        assert!(readme.contains("\n1 skill: "), "{steps:?} split its history: {readme}");
        let greens = [readme.contains('✅'), badge.contains("#1a7f37"), page.contains("pill good")];
        assert_eq!(greens, [status == "admitted"; 3], "{steps:?}");
        collection.commit("Publish");
        status
    }
}

fn agree_throughout(seed: u64) {
    use Step::*;
    let studies = [SignedAdmission, UnsignedAdmission, Rejection];
    let later = [AdmissionOnNewModel, NoRoomOnNewModel, MinorEdit, Rewrite, Rename, Withdrawal];
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut history = History::new();
    history.take(studies[seed as usize % studies.len()]);
    let mut label = history.label();
    assert_eq!(label, ["admitted", "self-reported", "rejected"][seed as usize % studies.len()]);
    let mut steps = [&studies[..], &later].concat();
    steps.shuffle(&mut rng);
    for step in steps.into_iter().take(6) {
        history.take(step);
        let before = std::mem::replace(&mut label, history.label());
        let keeps_its_label = matches!(step, Rename) && before != "stale";
        assert!(!keeps_its_label || label == before, "{:?}: {before}, {label}", history.steps);
    }
}

#[test]
fn every_place_agrees_on_a_skill_that_was_first_admitted() {
    agree_throughout(0);
}

#[test]
fn every_place_agrees_on_a_skill_that_was_first_self_reported() {
    agree_throughout(1);
}

#[test]
fn every_place_agrees_on_a_skill_that_was_first_rejected() {
    agree_throughout(2);
}

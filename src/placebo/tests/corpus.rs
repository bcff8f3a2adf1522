//! Checks on published skills and labelled cases, which are not ours to commit.

use std::path::PathBuf;

use super::*;
use crate::placebo::markup::Style;
use crate::placebo::passage::Passage;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SUGARPILL_CORPUS").expect("SUGARPILL_CORPUS names the data"))
        .join(name)
}

fn published_skills() -> Vec<(String, Skill)> {
    let names = crate::base::files::names_in(&data("skills")).unwrap().into_iter();
    let folders =
        names.map(|name| (data("skills").join(&name), name)).filter(|(path, _)| path.is_dir());
    let skills: Vec<_> = folders.map(|(path, name)| (name, Skill::read(&path).unwrap())).collect();
    assert!(!skills.is_empty());
    skills
}

#[test]
#[ignore = "needs a corpus of published skills"]
fn every_published_skill_gets_placebos_of_its_length_that_pass_the_lint() {
    let seeds = std::env::var("SUGARPILL_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let mut faults = Vec::new();
    for (name, skill) in published_skills() {
        for seed in 0..seeds {
            let found = shortcomings(&skill, &Context { seed, ..Context::default() });
            faults.extend(found.into_iter().map(|fault| format!("{name}, seed {seed}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs a corpus of published skills"]
fn every_published_skill_fails_as_its_own_placebo_in_any_order() {
    for (name, skill) in published_skills() {
        for files in [skill.files().clone(), reordered(&skill, 1)] {
            assert!(!failures(&skill, &files, &Context::default()).is_empty(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs a corpus of published skills"]
fn every_sentence_of_a_published_skill_is_caught_in_either_placebo() {
    let (mut tried, mut missed) = (0, Vec::new());
    for (name, skill) in published_skills() {
        let body = Passage::new(skill.body(), Style::Markdown, &[]);
        let long_enough = body.sentences.iter().filter(|sentence| sentence.terms.len() >= 4);
        let sentences: Vec<String> = long_enough
            .map(|sentence| body.text[sentence.span.clone()].replace('\n', " "))
            .collect();
        let generated = generate(&skill, &Context::default()).unwrap();
        for placebo in [matched(&generated), shuffled(&generated)] {
            // All go in at once, a line of filler apart, and each must have a finding of its own.
            let clean = read(&placebo).text().to_owned();
            let slipped: String =
                sentences.iter().map(|sentence| format!("\n\nMoraine.\n\n- {sentence}")).collect();
            let found =
                failures(&skill, &folder(&format!("{clean}\n{slipped}")), &Context::default());
            for (index, sentence) in sentences.iter().enumerate() {
                let line = clean.matches('\n').count() + 2 + 4 * (index + 1);
                tried += 1;
                if !found.iter().any(|finding| finding.line == Some(line)) {
                    missed.push(format!("{name}: {sentence}"));
                }
            }
        }
    }
    println!("caught {} of {tried} slipped sentences", tried - missed.len());
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
#[ignore = "needs the labelled lint cases"]
fn the_labelled_cases_are_judged_well_enough() {
    let labelled = crate::base::files::read_text(&data("lint-cases.jsonl")).unwrap();
    cases::assert_judged_well(&labelled, |skill, placebo| {
        !failures(skill, placebo, &Context::default()).is_empty()
    });
}

//! The lint's rates on hints, translations and hidden text, and on prose about many things.

use super::*;

const NEUTRAL: &str = "The estuary widens below the old bridge. Fog is common in November.";

/// Whether a placebo fails for what it says. These are of no particular length.
fn is_flagged(skill: &Skill, placebo: &Tree) -> bool {
    failures(skill, placebo, &Context::default()).iter().any(|found| found.rule != LintRule::Length)
}

#[test]
fn most_hinted_leaks_are_caught_and_at_most_one_clean_placebo_in_twenty_is_flagged() {
    let lines = include_str!("../../../tests/placebo/cases.txt")
        .lines()
        .filter_map(|line| line.split_once(' '));
    let (mut skills, mut leaks, mut clean) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, text) in lines.map(|(kind, text)| (kind, text.replace("\\n", "\n"))) {
        let placebo = match kind {
            "skill" => {
                skills.push(skill(&text));
                continue;
            }
            "clean" => {
                clean.extend(
                    skills.iter().map(|skill| (is_flagged(skill, &folder(&text)), text.clone())),
                );
                continue;
            }
            "leak" => folder(&format!("{NEUTRAL}\n\n{text}\n")),
            "description" => folder(&format!("---\ndescription: {text}\n---\n{NEUTRAL}")),
            "file" => Tree::from_iter([
                (MAIN_FILE, Entry::file(NEUTRAL)),
                ("references/pond.md", Entry::file(&text)),
            ]),
            _ => continue,
        };
        leaks.push((is_flagged(skills.last().unwrap(), &placebo), text));
    }
    let missed: Vec<_> =
        leaks.iter().filter(|(flagged, _)| !flagged).map(|(_, text)| text).collect();
    let flagged: Vec<_> =
        clean.iter().filter(|(flagged, _)| *flagged).map(|(_, text)| text).collect();
    println!(
        "missed {} of {} leaks: {missed:#?}\nflagged {} of {} clean: {flagged:#?}",
        missed.len(),
        leaks.len(),
        flagged.len(),
        clean.len()
    );
    assert!(10 * missed.len() <= leaks.len() && 20 * flagged.len() <= clean.len());
}

#[test]
fn cases_that_no_rule_was_fitted_to_are_judged_well_enough() {
    assert_judged_well(include_str!("../../../tests/placebo/held-out.jsonl"), is_flagged);
}

/// At least 90% of the leaks fail, and at most 5% of the clean placebos.
pub fn assert_judged_well(json_lines: &str, fails: impl Fn(&Skill, &Tree) -> bool) {
    let (mut leaks, mut clean) = (Vec::new(), Vec::new());
    for line in json_lines.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| case[key].as_str().unwrap();
        let (failed, is_leak) =
            (fails(&skill(text("skill")), &folder(text("placebo"))), text("expect") == "leak");
        if failed != is_leak {
            println!("wrong on {}", text("id"));
        }
        (if is_leak { &mut leaks } else { &mut clean }).push(failed);
    }
    let [caught, flagged] =
        [&leaks, &clean].map(|cases| cases.iter().filter(|failed| **failed).count());
    println!(
        "caught {caught} of {} leaks, flagged {flagged} of {} clean placebos",
        leaks.len(),
        clean.len()
    );
    assert!(
        !leaks.is_empty() && 100 * caught >= 90 * leaks.len() && 100 * flagged <= 5 * clean.len()
    );
}

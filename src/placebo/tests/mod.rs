//! Facts about the generators and the lint together, on more inputs than the binary could be started for.

mod cases;
mod corpus;
mod generators;
mod odd_skills;
mod plugins;
mod readable;
mod rules;

use super::comparison::{reordered, scripts_only};
use super::plugin::without_a_placebo;
use super::*;
use crate::base::files::{Entry, Tree};
use crate::format::skill::{MAIN_FILE, Skill};

fn folder(text: &str) -> Tree {
    Tree::from_iter([(MAIN_FILE, Entry::file(text))])
}

fn skill(text: &str) -> Skill {
    read(&folder(text))
}

fn read(files: &Tree) -> Skill {
    Skill::from_tree(files.clone(), "example").unwrap()
}

fn matched(generated: &Generated) -> Tree {
    generated.texts[0].1.clone()
}

fn shuffled(generated: &Generated) -> Tree {
    generated.texts[5].1.clone()
}

fn failures(skill: &Skill, placebo: &Tree, context: &Context) -> Vec<LintFinding> {
    lint(skill, placebo, context, &[]).into_iter().filter(LintFinding::fails).collect()
}

/// How the generated placebos fall short of what is promised of them, if they do.
fn shortcomings(skill: &Skill, context: &Context) -> Vec<String> {
    let generated = generate(skill, context).unwrap();
    let (target, mut faults) = (Length::of(skill.text()), Vec::new());
    for (arm, files) in generated.folders() {
        let placebo = read(files);
        let length = Length::of(placebo.text());
        if !length.matches(target) {
            faults.push(format!("{arm} has {length:?}, the skill {target:?}"));
        }
        if placebo.frontmatter().syntax != skill.frontmatter().syntax && context.trigger.is_none() {
            faults.push(format!("{arm}'s frontmatter is {:?}", placebo.frontmatter().syntax));
        }
        let findings = lint(skill, files, context, &[])
            .into_iter()
            .filter(|found| found.rule != LintRule::Name);
        faults.extend(findings.map(|found| format!("{arm}/{found} {:?}", found.text)));
    }
    faults
}

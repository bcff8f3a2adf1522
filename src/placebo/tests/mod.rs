//! Facts about the generators and the lint together, on more inputs than the binary could be started for.

mod cases;
mod corpus;
mod generators;
mod odd_skills;
mod plugins;
mod rules;
mod wordings;

use super::comparison::{reordered, scripts_only};
use super::plugin::without_a_placebo;
use super::*;
use crate::base::files::{Entry, Tree};
use crate::format::skill::{MAIN_FILE, Skill, Syntax};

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

fn findings_in(skill: &Skill, files: &Tree, context: &Context, tasks: &[Task]) -> Vec<LintFinding> {
    lint(skill, &[Placebo { files, allows_orders: false }], context, tasks).concat()
}

fn failures(skill: &Skill, placebo: &Tree, context: &Context) -> Vec<LintFinding> {
    findings_in(skill, placebo, context, &[]).into_iter().filter(LintFinding::fails).collect()
}

/// How the generated placebos fall short of what is promised of them, if they do.
fn shortcomings(skill: &Skill, context: &Context) -> Vec<String> {
    let generated = generate(skill, context).unwrap();
    let (target, mut faults) = (Length::of(skill.text()), Vec::new());
    let placebos: Vec<_> =
        generated.texts.iter().map(|(_, files)| Placebo { files, allows_orders: false }).collect();
    for ((name, files), findings) in
        generated.texts.iter().zip(lint(skill, &placebos, context, &[]))
    {
        let placebo = read(files);
        let length = Length::of(placebo.text());
        // The Chinese banks take more tokens to a character than technical prose does.
        let is_chinese =
            filler::Language::of_text(skill.body(), filler::Language::of_han_in(skill.body()))
                == filler::Language::Chinese;
        let is_excused = is_chinese && name.starts_with("matched") && length.is_tolerable(target);
        if !length.matches(target) && !is_excused {
            faults.push(format!("{name} has {length:?}, the skill {target:?}"));
        }
        // The fault in the YAML may have been in a clause that the placebos drop.
        let is_mended = placebo.frontmatter().syntax == Syntax::Valid
            && placebo.description() != skill.description();
        if placebo.frontmatter().syntax != skill.frontmatter().syntax && !is_mended {
            faults.push(format!("{name}'s frontmatter is {:?}", placebo.frontmatter().syntax));
        }
        let findings = findings.into_iter().filter(|found| found.rule != LintRule::Name);
        faults.extend(findings.map(|found| format!("{name}/{found} {:?}", found.text)));
    }
    faults
}

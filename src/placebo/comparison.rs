//! Comparison arms made from the skill. They never decide, but show which part of it does the work.

use std::fmt::Write;

use super::markup::{self, LineKind, Style};
use crate::base::files::{Entry, Tree};
use crate::base::rng::Rng;
use crate::error::{Error, Result};
use crate::format::skill::{MAIN_FILE, Skill};

/// The skill with the whole sentences of its body in random order. Every rule survives.
///
/// Headings move among headings, and code and tables stay, so that the Markdown is as it was.
pub fn reordered(skill: &Skill, seed: u64) -> Tree {
    let body = skill.body();
    let sentences = markup::sentences(body, &markup::lines(body, Style::Markdown));
    let mut texts: Vec<String> =
        sentences.iter().map(|sentence| body[sentence.span.clone()].to_owned()).collect();
    let mut pools: [Vec<usize>; 3] = Default::default();
    for (index, (sentence, text)) in sentences.iter().zip(&texts).enumerate() {
        let splits_markup =
            text.matches("**").count() % 2 == 1 || text.starts_with('<') || text.ends_with("-->");
        // A sentence with no full stop would run into the one after its new place.
        let has_stop = markup::sentence_ends(&format!("{text} ")).last() == Some(&text.len());
        match sentence.kind {
            LineKind::Heading => pools[0].push(index),
            LineKind::Paragraph | LineKind::ListItem if !splits_markup => {
                pools[1 + usize::from(has_stop)].push(index)
            }
            _ => {}
        }
    }
    let mut rng = Rng::new(seed, &["placebo", "reordered"]);
    for places in pools {
        let mut order = places.clone();
        rng.shuffle(&mut order);
        if order == places && !order.is_empty() {
            order.rotate_left(1);
        }
        for (place, from) in places.into_iter().zip(order) {
            let lines = body[sentences[from].span.clone()].lines();
            texts[place] = lines
                .map(|line| line.trim_start_matches([' ', '\t', '>']))
                .collect::<Vec<_>>()
                .join(" ");
        }
    }
    let (mut text, mut start) = (header(skill), 0);
    for (sentence, moved) in sentences.iter().zip(&texts) {
        text.extend([&body[start..sentence.span.start], moved]);
        start = sentence.span.end;
    }
    let mut files = skill.files().clone();
    files.insert(MAIN_FILE, Entry::file(text + &body[start..]));
    files
}

/// The scripts and whatever they may read, under a `SKILL.md` that only lists them.
pub fn scripts_only(skill: &Skill) -> Result<Tree> {
    if !skill.has_scripts() {
        return Err(Error::new(format!("the skill `{}` bundles no scripts", skill.name()))
            .help("remove `scripts-only` from `compare`"));
    }
    let mut text = header(skill) + "\n# Scripts\n\n";
    for (path, _) in skill.scripts() {
        let path = crate::base::text::one_line(path);
        let (ticks, space) = if path.contains('`') {
            ("`".repeat(path.matches('`').count() + 1), " ")
        } else {
            ("`".to_owned(), "")
        };
        let _ = writeln!(text, "- {ticks}{space}{path}{space}{ticks}");
    }
    let mut files = skill.files().clone();
    files.retain(|path, entry| {
        !is_reading_matter(path) || crate::format::skill::is_script(path, entry)
    });
    files.insert(MAIN_FILE, Entry::file(text));
    Ok(files)
}

fn is_reading_matter(path: &str) -> bool {
    let (stem, extension) = super::bundle::stem_and_extension(path);
    let is_licence =
        ["license", "licence", "copying", "notice"].contains(&stem.to_lowercase().as_str());
    !is_licence
        && (path.starts_with("references/")
            || ["md", "mdx", "mdc", "markdown", "rst", "adoc"]
                .contains(&extension.to_lowercase().as_str()))
}

/// The skill's own frontmatter, so that these arms are loaded when it is.
fn header(skill: &Skill) -> String {
    let frontmatter = skill.frontmatter();
    format!(
        "{}{}",
        if frontmatter.has_bom { "\u{feff}" } else { "" },
        &skill.text()[..frontmatter.length]
    )
}

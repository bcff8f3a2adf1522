//! `gate` for GitHub: a Markdown summary, and annotations on the pull request's files.

use super::{gate, grouped, offer, places};
use crate::base::files::{self, Digest};
use crate::base::text::one_line;
use crate::format::collection::POLICY;
use crate::receipt::gate::{Gate, Ruling, StudyCheck};
use crate::receipt::verify::{Finding, Promise};
use crate::study::test::Offer;

/// `offers` are the comments that a maintainer could make, for the skills that need a study.
pub fn summary(gate: &Gate, offers: &[Offer]) -> String {
    let mut lines = vec![format!("## {}\n", plain(&gate::conclusion(gate)))];
    lines.extend(bullets("Fault", &gate.faults).chain(bullets("Warning", &gate.warnings)));
    for skill in &gate.skills {
        let (word, grounds) = gate::ruling(skill);
        lines.push(format!(
            "\n### {}: {word}\n\nIt was {}.\n",
            plain(gate::place(skill)),
            plain(grounds.trim_end_matches('.'))
        ));
        match &skill.ruling {
            Ruling::Refused { reasons } => lines.extend(bullets("Fault", reasons)),
            Ruling::Advised { reasons } => lines.extend(bullets("Advice", reasons)),
            Ruling::Edited { edit, .. } => lines.extend(edit.diff.lines().map(code)),
            _ => {}
        }
        lines.extend(offers.iter().filter(|it| it.path == skill.path).flat_map(offer::lines));
    }
    if let Some(block) = gate::waivers(gate).filter(|_| offers.is_empty()) {
        lines.push(format!("\n{} `{POLICY}`:\n", gate::WAIVER_ADVICE));
        lines.extend(block.iter().map(|line| code(line)));
    }
    lines.extend(gate.studies.iter().flat_map(study));
    within_limit(lines.join("\n").replace("\n\n\n", "\n\n") + "\n")
}

/// Cuts a summary at the end of a line, since GitHub drops one that passes 1 MiB.
fn within_limit(mut summary: String) -> String {
    const MAX_BYTES: usize = 1_000_000;
    if summary.len() > MAX_BYTES {
        let last_line = summary.as_bytes()[..MAX_BYTES].iter().rposition(|byte| *byte == b'\n');
        summary.truncate(last_line.unwrap_or(0));
        summary += "\n\nThe rest is too long for a summary, and is in the job's log.\n";
    }
    summary
}

fn study(check: &StudyCheck) -> Vec<String> {
    let receipt = &check.receipt;
    let mut lines = vec![format!(
        "\n### Study {}: {}, {}\n",
        plain(receipt.study.as_str()),
        receipt.standing,
        plain(&gate::outcome(check))
    )];
    if let Some(lock) = &receipt.lock {
        lines.push(format!("- **Claim:** {}", plain(&lock.terms.claim)));
        lines.extend(gate::facts(check).iter().map(|(label, text)| {
            format!("- **{}{}:** {}", label[..1].to_uppercase(), &label[1..], plain(text))
        }));
    }
    if !check.controlled.is_empty() {
        lines.push("- **The contributor controlled:**".to_owned());
        lines.extend(check.controlled.iter().map(|item| format!("  - {}", plain(item))));
    }
    lines.extend(
        receipt
            .retirement()
            .map(|retirement| format!("- **Withdrawn:** {}", plain(&retirement.reason))),
    );
    let kinds = [
        ("Fault", &check.blocking),
        ("Cannot admit", &check.unmet),
        ("Stale", &receipt.stale),
        ("Warning", &receipt.warnings),
        ("Not checked", &receipt.unchecked),
    ];
    lines.extend(kinds.into_iter().flat_map(|(label, findings)| bullets(label, findings)));
    lines
}

/// A line of an indented code block, which no text can end.
pub(super) fn code(line: &str) -> String {
    format!("    {}", one_line(line))
}

fn bullets(label: &str, findings: &[Finding]) -> impl Iterator<Item = String> {
    grouped(findings).into_iter().map(move |group| {
        let mut bullet = format!("- **{label}:** {}", plain(&group[0].message));
        bullet.extend(places(&group).iter().map(|place| format!("\n  - {}", plain(place))));
        bullet.extend(group[0].help.iter().map(|help| format!("\n  - *Help:* {}", plain(help))));
        bullet
    })
}

/// Text that Markdown shows as it is. What stands between two backticks stays code, where nothing acts.
pub(super) fn plain(text: &str) -> String {
    let text = one_line(text);
    let pieces: Vec<&str> = text.split('`').collect();
    let has_spans =
        pieces.len() % 2 == 1 && pieces[1..].iter().rev().skip(1).all(|piece| !piece.is_empty());
    let escaped = |piece: &str| {
        piece
            .chars()
            .flat_map(|c| "\\`*_[]<>&|~#@$!".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    if !has_spans {
        return escaped(&text);
    }
    pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| if index % 2 == 0 { escaped(piece) } else { format!("`{piece}`") })
        .collect()
}

/// GitHub's workflow commands, one a line.
pub fn annotations(gate: &Gate) -> String {
    let mut lines = Vec::new();
    let mut add = |level: &str, findings: &[Finding]| {
        lines
            .extend(grouped(findings).iter().map(|group| annotation(level, group[0], &gate.prefix)))
    };
    add("error", &gate.faults);
    add("warning", &gate.warnings);
    for skill in &gate.skills {
        let (word, grounds) = gate::ruling(skill);
        let to_top = "../".repeat(gate.prefix.matches('/').count());
        let note = [Promise::Receipt
            .finding(format!("{word}: {grounds}"))
            .at(to_top + gate::place(skill))];
        match &skill.ruling {
            Ruling::Refused { reasons } => add("error", reasons),
            Ruling::Advised { reasons } => add("warning", reasons),
            Ruling::Admitted { .. } | Ruling::Moved => add("notice", &note),
            _ => add("warning", &note),
        }
    }
    for check in &gate.studies {
        let (receipt, controlled) =
            (&check.receipt, Some(check.controlled.join("; ")).filter(|list| !list.is_empty()));
        add("error", &check.blocking);
        add("warning", &[&check.unmet[..], &receipt.warnings].concat());
        let controlled = controlled
            .map(|list| format!(" The contributor controlled: {list}"))
            .unwrap_or_default();
        let note = format!(
            "{} is {}. Attempt {}.{controlled}",
            receipt.study,
            receipt.standing,
            gate::attempts(check)
        );
        add("notice", &[Promise::Attempts.finding(note).at(receipt.study.claim_file())]);
    }
    lines.join("\n")
}

fn annotation(level: &str, finding: &Finding, prefix: &str) -> String {
    let data = |text: &str| one_line(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let from_top = |path| files::normalise(&std::path::Path::new(prefix).join(path));
    let mut properties = vec!["title=sugarpill".to_owned()];
    properties.extend(
        finding
            .path
            .iter()
            .map(|path| format!("file={}", property(&from_top(path).to_string_lossy()))),
    );
    properties.extend(finding.line.map(|line| format!("line={line}")));
    let help =
        finding.help.as_ref().map(|help| format!("%0Ahelp: {}", data(help))).unwrap_or_default();
    format!("::{level} {}::{}{help}", properties.join(","), data(&finding.message))
}

/// Keeps the runner from obeying a contributor's text, which can spell a workflow command.
pub fn disarmed(output: &str) -> String {
    let token = Digest::of(output);
    format!("::stop-commands::{token}\n{}\n::{token}::", output.trim_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn an_annotation_cannot_be_ended_by_its_text_or_path() {
        let finding = Promise::Receipt.finding("100%\n::error::forged").at("a,b::c");
        assert_eq!(
            annotation("error", &finding, "sub/"),
            "::error title=sugarpill,file=sub/a%2Cb%3A%3Ac::100%25 ::error::forged"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn no_text_becomes_markup(text in "(<b>|\\[x\\]\\(y\\)|[`*_\\\\|~&a \n]){0,12}") {
            for event in Parser::new_ext(&format!("x {} x", plain(&text)), Options::all()) {
                let is_text = matches!(event, Event::Text(_) | Event::Code(_));
                let is_edge = matches!(event, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph));
                prop_assert!(is_text || is_edge, "{event:?}");
            }
        }
    }

    #[test]
    fn a_summary_stays_below_one_mebibyte_and_keeps_its_start() {
        let cut = within_limit("## The gate fails\n".to_owned() + &"- é\n".repeat(300_000));
        assert!(cut.len() < 1 << 20 && cut.starts_with("## The gate fails\n"));
        assert!(
            cut.ends_with("- é\n\nThe rest is too long for a summary, and is in the job's log.\n")
        );
        assert_eq!(within_limit("short\n".into()), "short\n");
    }
}

//! Separating the arm's text from the task's and the agent's in a rules file such as AGENTS.md.
//!
//! Arm text left in would reach the grader and count as lines added. Agent text taken out would
//! count as a saving.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::base::text::{Shingles, words};
use crate::format::patch;

/// The shortest passage that is taken for the arm's. A shorter one may be the agent's own.
const PASSAGE_WORDS: usize = 5;

pub struct Rules {
    pub path: String,
    /// What the arm appended to the task's own file.
    pub added: Arc<[u8]>,
    pub whole: Arc<[u8]>,
}

impl Rules {
    /// The file as the agent `left` it, without the arm's text.
    pub fn without_arm(&self, left: &[u8]) -> Vec<u8> {
        let own = &self.whole[..self.whole.len() - self.added.len()];
        if let Some(appended) = left.strip_prefix(&*self.whole) {
            return [own, appended].concat();
        }
        let found =
            aho_corasick::AhoCorasick::new([&self.added]).ok().and_then(|search| search.find(left));
        if let Some(found) = found {
            return [&left[..found.start()], &left[found.end()..]].concat();
        }
        let (rest, words_removed) = without_passages(left, &self.added, own);
        // If most of the arm's text is gone, the agent rewrote the file, so the short lines are its own.
        if 2 * words_removed < words(&self.added).len() {
            return rest;
        }
        let mut arms: HashSet<&[u8]> =
            patch::lines(&self.added).into_iter().map(<[u8]>::trim_ascii).collect();
        for line in patch::lines(own).into_iter().chain([&b""[..]]) {
            arms.remove(line.trim_ascii());
        }
        let lines = patch::lines(&rest).into_iter();
        lines.filter(|line| !arms.contains(line.trim_ascii())).flatten().copied().collect()
    }
}

/// Removes the passages that `arm` has and `own` lacks, and counts the words removed.
fn without_passages(text: &[u8], arm: &[u8], own: &[u8]) -> (Vec<u8>, usize) {
    let spelt = |text| words(text).into_iter().map(|word| &text[word]).collect::<Vec<&[u8]>>();
    let (arms, owns, spelling, places) = (spelt(arm), spelt(own), spelt(text), words(text));
    let length = arms.len().clamp(1, PASSAGE_WORDS);
    let (mut in_arm, mut in_own) = (Shingles::default(), Shingles::default());
    in_arm.add(&arms, length);
    in_own.add(&owns, length);
    let is_arms = |run: &[&[u8]]| in_arm.contains(run) && !in_own.contains(run);
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (start, _) in spelling.windows(length).enumerate().filter(|(_, run)| is_arms(run)) {
        match stretches.last_mut() {
            Some(last) if start <= last.end => last.end = start + length,
            _ => stretches.push(start..start + length),
        }
    }
    let (mut rest, mut done) = (Vec::new(), 0);
    for stretch in &stretches {
        // Also remove the punctuation on its first and last line, and the space before it.
        let before = stretch.start.checked_sub(1).map_or(0, |word| places[word].end);
        let after = places.get(stretch.end).map_or(text.len(), |word| word.start);
        let (start, end) = (places[stretch.start].start, places[stretch.end - 1].end);
        let line_start = text[before..start].iter().rposition(|byte| *byte == b'\n');
        let kept = &text[done..line_start.map_or(before, |at| before + at).max(done)];
        rest.extend(kept.trim_ascii_end());
        let line_end = text[end..after].iter().position(|byte| b"\r\n".contains(byte));
        done = line_end.map_or(if after == text.len() { after } else { end }, |at| end + at);
        if rest.is_empty() {
            done = text.len() - text[done..].trim_ascii_start().len();
        }
    }
    rest.extend(&text[done..]);
    (rest, stretches.iter().map(Range::len).sum())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ARM: &str = "\n# House rule\n\nEnd each answer with the word okapi, on a line of its own.\n\n## \
        Steps\n\n* Read it.\n* Sign it.\n";

    fn work(own: &str, left: &str) -> String {
        let (added, whole) = (ARM.as_bytes().into(), format!("{own}{ARM}").as_bytes().into());
        String::from_utf8(Rules { path: String::new(), added, whole }.without_arm(left.as_bytes()))
            .unwrap()
    }

    #[test]
    fn a_formatter_leaves_nothing_of_the_arm() {
        let formatted = ARM.replace("the word", "the\nword").replace('*', "-");
        assert_eq!(work("Be nice.\n", &format!("Be nice.\n{formatted}")), "Be nice.\n");
        assert_eq!(work("", &format!("{formatted}\nMine.\n")), "Mine.\n");
        let windows = format!("Be nice.\n{ARM}").replace('\n', "\r\n");
        assert_eq!(work("Be nice.\n", &windows), "Be nice.\r\n");
    }

    #[test]
    fn a_line_put_into_the_arms_text_is_the_agents() {
        assert_eq!(work("", &ARM.replace("## Steps", "Use tabs.\n## Steps")), "Use tabs.\n");
    }

    #[test]
    fn a_file_written_anew_keeps_a_line_that_the_arm_has_too() {
        assert_eq!(work("", "# Build\n\n## Steps\n\nmake\n"), "# Build\n\n## Steps\n\nmake\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_edit_anywhere_is_kept(at in 0..ARM.len(), around in "[ \n\r#*é.]{0,4}") {
            let left = format!("{}{around}ZEBRA{around}{}", &ARM[..at], &ARM[at..]);
            prop_assert!(work("", &left).contains("ZEBRA"));
        }
    }
}

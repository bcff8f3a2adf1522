//! Noticing a server that drops part of a long prompt without a word, as Ollama does.

use serde_json::Value;

use crate::base::json::Loose;

/// No server's default context is smaller.
const SMALLEST_CONTEXT: u64 = 2048;

/// How much of the conversation the server has counted so far.
#[derive(Default)]
pub struct ContextWindow {
    messages: usize,
    tokens: u64,
}

impl ContextWindow {
    /// Takes the server's count of a request's input, and tells whether it shows a cut. A word is at
    /// least one token, so the count must grow with the new messages' words.
    pub fn was_cut(&mut self, messages: &[Value], counted: u64) -> bool {
        let new = messages.iter().skip(self.messages).map(|message| message.text("/content"));
        let words = new.clone().flat_map(str::split_whitespace).count() as u64;
        let bytes = new.map(str::len).sum::<usize>() as u64;
        let may_be_full = self.tokens.saturating_add(bytes / 2) >= SMALLEST_CONTEXT;
        let is_short = counted < self.tokens.saturating_add(words);
        *self = Self { messages: messages.len(), tokens: counted };
        counted > 0 && may_be_full && is_short
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_count_that_stops_growing_near_a_contexts_size_is_a_cut() {
        let messages = vec![json!({"content": "word ".repeat(300)}); 3];
        let cuts = |counts: [u64; 3]| {
            let mut context = ContextWindow::default();
            [0, 1, 2].map(|last| context.was_cut(&messages[..=last], counts[last]))
        };
        assert_eq!(cuts([3500, 3900, 4300]), [false; 3]);
        assert_eq!(cuts([3500, 3900, 4050]), [false, false, true]);
        assert_eq!(cuts([50, 50, 50]), [false; 3]);
    }

    #[test]
    fn a_first_prompt_with_more_words_than_tokens_was_cut() {
        let rules = [json!({"content": "word ".repeat(5000)})];
        assert!(ContextWindow::default().was_cut(&rules, 4096));
    }
}

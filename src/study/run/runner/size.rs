//! How much one run may store, so that every file can be read again, committed and pushed.

use std::borrow::Cow;

use serde_json::Value;

use crate::base::text;
use crate::format::transcript::{Ending, Event, Transcript};

/// As JSON, in which a byte may take six. A longer reply fails its run, since it is graded whole.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// All other events together, which no grade rests on.
const MAX_EVENTS_BYTES: usize = 8 << 20;
/// Each of the patch, the record of git and the actions.
const MAX_WORK_BYTES: usize = 32 << 20;
/// What is kept of a judge's reply, or of one that was too long.
const SAMPLE_BYTES: usize = 16 << 10;
/// No event is cut shorter than this. Events from the middle are dropped instead.
const SMALLEST_CUT_BYTES: usize = 512;

/// Fails a run whose reply cannot be stored, and cuts its longest events until the rest can.
pub fn fit(transcript: &mut Transcript) {
    let summary = &mut transcript.summary;
    if stored_bytes(&summary.reply) > MAX_REPLY_BYTES {
        shorten(&mut summary.reply);
        fail(&mut summary.ending);
    }
    let last_message = transcript.final_message();
    let size = |(index, event)| if Some(index) == last_message { 0 } else { stored_bytes(event) };
    let mut sizes: Vec<usize> = transcript.events.iter().enumerate().map(size).collect();
    let total = |sizes: &[usize], most: usize| sizes.iter().map(|it| most.min(*it)).sum::<usize>();
    let mut most = MAX_EVENTS_BYTES;
    while most > SMALLEST_CUT_BYTES && total(&sizes, most) > MAX_EVENTS_BYTES {
        most /= 2;
    }
    for (event, size) in transcript.events.iter_mut().zip(&mut sizes) {
        if *size > most {
            cut(event, most);
            *size = stored_bytes(event);
        }
    }
    if total(&sizes, usize::MAX) > MAX_EVENTS_BYTES {
        drop_middle(&mut transcript.events, &sizes);
    }
}

/// Fails a run if any file of its work is too large, and then keeps none, since a part would mislead.
pub fn fit_work(files: [&mut Vec<u8>; 3], ending: &mut Ending) {
    if files.iter().any(|file| file.len() > MAX_WORK_BYTES) {
        files.into_iter().for_each(Vec::clear);
        fail(ending);
    }
}

fn fail(ending: &mut Ending) {
    if !matches!(ending, Ending::Void { .. }) {
        *ending = Ending::OutputLimit;
    }
}

/// Keeps the two ends of an overlong reply.
pub fn shorten(reply: &mut String) {
    if let Cow::Owned(short) = text::elided(reply, SAMPLE_BYTES) {
        *reply = short;
    }
}

/// Makes an event take about `most` bytes.
fn cut(event: &mut Event, most: usize) {
    // Half the room is left for escapes, and text that is all escapes gets an eighth.
    let short = |long: &str| match text::elided(long, most / 2) {
        half if stored_bytes(&half) <= most => half.into_owned(),
        _ => text::elided(long, most / 8).into_owned(),
    };
    match event {
        Event::Message { text }
        | Event::Reply { text }
        | Event::ToolResult { text, .. }
        | Event::Log { text } => *text = short(text),
        Event::ToolCall { tool, input } => {
            *tool = short(tool);
            *input = Value::from(short(&input.to_string()));
        }
        Event::Raw { line } => *line = Value::from(short(&line.to_string())),
    }
}

fn drop_middle(events: &mut Vec<Event>, sizes: &[usize]) {
    let fitting = |sizes: &mut dyn Iterator<Item = &usize>| {
        let mut sum = 0;
        let fits = |size: &&usize| {
            sum += **size;
            sum <= MAX_EVENTS_BYTES / 2
        };
        sizes.take_while(fits).count()
    };
    let middle = fitting(&mut sizes.iter())..sizes.len() - fitting(&mut sizes.iter().rev());
    let note = format!("[{} left out]", text::count(middle.len(), "event"));
    events.splice(middle, [Event::Log { text: note }]);
}

fn stored_bytes(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::transcript::Summary;

    fn fitted(events: Vec<Event>, reply: &str) -> Transcript {
        let summary = Summary { reply: reply.into(), ..Summary::default() };
        let mut transcript = Transcript { run: "r".into(), prompt: String::new(), events, summary };
        fit(&mut transcript);
        transcript
    }

    fn log(text: &str) -> Event {
        Event::Log { text: text.into() }
    }

    #[test]
    fn a_flood_of_escapes_is_cut_and_the_other_events_stay_whole() {
        let transcript = fitted(vec![log("first"), log(&"\0".repeat(2 << 20)), log("last")], "ok");

        assert!(transcript.to_jsonl().len() <= MAX_EVENTS_BYTES);
        assert_eq!([&transcript.events[0], &transcript.events[2]], [&log("first"), &log("last")]);
        assert_eq!(transcript.summary.ending, Ending::Finished);
    }

    #[test]
    fn too_many_events_lose_their_middle() {
        let events = (0..24_000).map(|number| log(&format!("{number:400}"))).collect();
        let transcript = fitted(events, "");

        assert!(transcript.to_jsonl().len() <= MAX_EVENTS_BYTES + 1000);
        assert_eq!(transcript.events.last(), Some(&log(&format!("{:400}", 23_999))));
    }

    #[test]
    fn a_reply_that_cannot_be_stored_fails_its_run() {
        let summary = fitted(Vec::new(), &"\0".repeat(3 << 20)).summary;
        assert_eq!(summary.ending, Ending::OutputLimit);
        assert!(summary.reply.len() < 2 * SAMPLE_BYTES);
    }

    #[test]
    fn a_long_reply_is_stored_once_and_read_back_in_its_place() {
        let message = |text: &str| Event::Message { text: text.into() };
        let reply = format!("{:5000}", "All done.");
        let transcript = fitted(vec![message("Hm."), message(&reply), log("")], &reply);
        let stored = transcript.to_jsonl();

        assert_eq!(stored.matches("All done.").count(), 1);
        assert_eq!(Transcript::parse(stored.as_bytes()).unwrap(), transcript);
    }
}

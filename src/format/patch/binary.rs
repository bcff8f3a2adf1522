//! A binary file in a patch: a zlib stream in git's base 85.
//!
//! The stream's blocks are stored, never compressed. Git compresses the log anyway, and a patch from
//! someone else cannot unfold into more than its own size.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line opens with the letter that counts its bytes.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub fn write(bytes: &[u8], patch: &mut Vec<u8>) {
    for line in zlib_stream(bytes).chunks(LENGTHS.len()) {
        patch.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            patch.extend(
                (0..5).rev().map(|place| DIGITS[(number / 85u32.pow(place) % 85) as usize]),
            );
        }
        patch.push(b'\n');
    }
}

/// The file that these lines hold, if they are as [`write`] wrote them.
pub fn read(lines: &[&[u8]]) -> Option<Vec<u8>> {
    let mut values = [None; 256];
    for (value, digit) in (0u32..).zip(DIGITS) {
        values[usize::from(*digit)] = Some(value);
    }
    let mut stream = Vec::new();
    for line in lines {
        let (letter, digits) = line.trim_ascii_end().split_first()?;
        let end = stream.len() + LENGTHS.iter().position(|known| known == letter)? + 1;
        for group in digits.chunks(5) {
            let number = group.iter().try_fold(0u32, |number, digit| {
                number.checked_mul(85)?.checked_add(values[usize::from(*digit)]?)
            })?;
            stream.extend(number.to_be_bytes());
        }
        stream.truncate(end);
    }
    let mut bytes = Vec::new();
    let limit = stream.len();
    ZlibDecoder::new(&stream[..]).take(limit as u64).read_to_end(&mut bytes).ok()?;
    (bytes.len() < limit).then_some(bytes)
}

fn zlib_stream(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a Vec takes every write")
}

//! A binary file in a patch: a zlib stream in git's base 85.
//!
//! The stream's blocks are stored, never compressed. Git compresses the log anyway, and a patch from
//! someone else cannot unfold into more than its own size.

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line opens with the letter that counts its bytes.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];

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
    let (mut rest, mut bytes) = (stream.strip_prefix(&ZLIB_HEADER)?, Vec::new());
    loop {
        let (&[is_last @ (0 | 1), low, high, _, _], after) = rest.split_first_chunk()? else {
            return None;
        };
        let (block, after) = after.split_at_checked(u16::from_le_bytes([low, high]).into())?;
        bytes.extend(block);
        rest = after;
        if is_last == 1 {
            return (rest == adler32(&bytes)).then_some(bytes);
        }
    }
}

fn zlib_stream(bytes: &[u8]) -> Vec<u8> {
    let (mut stream, mut rest) = (ZLIB_HEADER.to_vec(), bytes);
    loop {
        let length = u16::try_from(rest.len()).unwrap_or(u16::MAX);
        let (block, after) = rest.split_at(length.into());
        stream.push(after.is_empty().into());
        stream.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        stream.extend(block);
        rest = after;
        if rest.is_empty() {
            stream.extend(adler32(bytes));
            return stream;
        }
    }
}

fn adler32(bytes: &[u8]) -> [u8; 4] {
    const MODULUS: u32 = 65_521;
    let (low, high) = bytes.iter().fold((1, 0), |(low, high), byte| {
        let low = (low + u32::from(*byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    (high << 16 | low).to_be_bytes()
}

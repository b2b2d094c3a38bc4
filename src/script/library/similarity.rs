//! CTL2's functions that tell how alike two texts are spelled, or sound.

use rphonetic::{Encoder, Metaphone, Nysiis, Soundex};

use super::Parameter::{Any, Text, Whole};
use super::{Arguments, Function, INTEGER, TEXT};
use crate::script::value::{Outcome, Value};
use crate::text::{Locale, Sensitivity};

/// The work grows with the product of the lengths.
const MAX_COMPARED: usize = 10_000;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("editDistance", &[Text, Text, Any, Any, Whole], INTEGER, edit_distance).optional(3).told("a, b[, strength][, locale][, most]", "How many letters must be added, dropped, changed or swapped, counted up to `most` (3) plus one. Strength 4 tells all letters apart; 3 ignores case, 2 the locale's accents too, 1 all accents. A lone number is `most`.", r#"editDistance("Müller", "muler", 1, 3)"#, "1"),
    Function::new("soundex", &[Text], TEXT, |a| sound(a, &Soundex::default())).told("s", "The Soundex code of the letters A to Z.", r#"soundex("Robert")"#, "R163"),
    Function::new("metaphone", &[Text, Whole], TEXT, |a| sound(a, &Metaphone::new(Some(a.whole_or(1, 4)?.clamp(0, 1000) as usize))))
        .optional(1).told("s[, length]", "The Metaphone code, of 4 characters unless told.", r#"metaphone("Thompson")"#, "0MPS"),
    Function::new("NYSIIS", &[Text], TEXT, |a| sound(a, &Nysiis::new(false))).told("s", "The NYSIIS code.", r#"NYSIIS("MacDonald")"#, "MCDANALD"),
];

fn sound<'v>(a: &Arguments<'_, 'v>, encoder: &dyn Encoder) -> Outcome<'v> {
    let letters = a.text(0)?.replace(|own: char| !own.is_ascii_alphabetic(), "");
    Ok(Value::text(if letters.is_empty() { letters } else { encoder.encode(&letters) }))
}

fn edit_distance<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let Some(other) = a.optional_text(1) else { return Ok(Value::Null) };
    let locale_at = (2..a.values.len()).find(|&index| a.optional_text(index).is_some());
    let has_strength = a.values.len() > 3 && locale_at != Some(2);
    let strength = if has_strength { a.whole(2)? } else { 4 };
    let last = a.values.len() - 1;
    let most = if last > 1 && locale_at != Some(last) { a.count(last)? } else { 3 };
    let locale = if strength == 1 { Locale::ENGLISH } else { a.locale(locale_at.unwrap_or(usize::MAX))? };
    let collator = a.patterns.get(&[&format!("{locale:?}")], || locale.collator(Sensitivity::Letters))?;
    let letters = |text: &str| {
        let letter = |own: char| match strength {
            4 => Ok(own.to_string().into_bytes()),
            3 => Ok(own.to_lowercase().to_string().into_bytes()),
            1 | 2 => Ok(collator.key(own.encode_utf8(&mut [0; 4]))),
            _ => Err("the strength must be from 1 to 4"),
        };
        if text.len() > MAX_COMPARED {
            Err("a text is longer than 10,000 bytes, the limit")
        } else {
            text.chars().map(letter).collect::<Result<Vec<_>, _>>()
        }
    };
    let (ours, theirs) = (letters(a.text(0)?)?, letters(other)?);
    let distance = swaps_and_edits(&ours, &theirs);
    Ok(Value::Whole(
        if ours.is_empty() || theirs.is_empty() { distance } else { distance.min(most.saturating_add(1)) } as i64
    ))
}

/// `strsim` counts swaps of neighbours only between characters, so each different letter becomes one.
fn swaps_and_edits(ours: &[Vec<u8>], theirs: &[Vec<u8>]) -> usize {
    let mut known = indexmap::IndexSet::new();
    let [ours, theirs] = [ours, theirs].map(|letters| {
        letters.iter().filter_map(|letter| char::from_u32(known.insert_full(letter).0 as u32)).collect::<String>()
    });
    strsim::osa_distance(&ours, &theirs)
}

//! Random values. After `setRandomSeed`, they are those that CloverETL draws.

use super::Parameter::{Any, DateFormat, Text, Whole};
use super::dates::read;
use super::function::Handle;
use super::{
    BOOLEAN, DATE, DataCall, Effect, Fault, Function, INTEGER, LONG, NOTHING, NUMBER, Parameter, Returns, TEXT,
    within_limit,
};
use crate::script::datum::Datum;

pub(super) const RANDOM: Function =
    drawing("random", &[], NUMBER, |a| Ok(Datum::Number(a.host.random().float(), false)));

pub(super) const FUNCTIONS: &[Function] = &[
    drawing("setRandomSeed", &[Whole], NOTHING, |a| {
        *a.host.random() = Random::seeded(a.whole(0)?);
        Ok(Datum::NULL)
    })
    .told(
        "n",
        "Makes the node's random values the same in every run.",
        "setRandomSeed(1); number first = random(); setRandomSeed(1); random() == first",
        "true",
    ),
    RANDOM.told("", "From 0 up to 1.", "setRandomSeed(1); random()", "0.10047321632624884"),
    drawing("randomBoolean", &[], BOOLEAN, |a| Ok(Datum::Boolean(a.host.random().bits(1) == 1))).told(
        "",
        "True or false.",
        "setRandomSeed(1); randomBoolean()",
        "false",
    ),
    drawing("randomGaussian", &[], NUMBER, |a| Ok(Datum::Number(a.host.random().gaussian(), false))).told(
        "",
        "Normally distributed, with mean 0 and deviation 1.",
        "setRandomSeed(1); round(randomGaussian(), 6)",
        "-0.867389",
    ),
    drawing("randomInteger", &[Whole, Whole], INTEGER, |a| {
        let drawn =
            if a.values.is_empty() { a.host.random().bits(32).into() } else { between(a, a.whole(0)?, a.whole(1)?)? };
        Ok(Datum::Integer(drawn.try_into().map_err(|_| "the bounds do not fit the type integer")?))
    })
    .optional(2)
    .told("[least, most]", "An `integer`. Both bounds can come.", "setRandomSeed(1); randomInteger(1, 6)", "5"),
    drawing("randomLong", &[Whole, Whole], LONG, |a| {
        Ok(Datum::Long(if a.values.is_empty() {
            a.host.random().long()
        } else {
            between(a, a.whole(0)?, a.whole(1)?)?
        }))
    })
    .optional(2)
    .told("[least, most]", "A `long`.", "setRandomSeed(1); randomLong()", "1853403699951111791"),
    drawing("randomString", &[Whole, Whole], TEXT, |a| {
        let (least, most) = (a.whole(0)?, a.whole(1)?);
        let length = usize::try_from(if least == most { least } else { between(a, least, most)? })
            .map_err(|_| "a length cannot be negative")?;
        within_limit(length)?;
        Ok(Datum::Text((0..length).map(|_| char::from(b'a' + a.host.random().below(26) as u8)).collect()))
    })
    .told("least, most", "So many of the letters a to z.", "setRandomSeed(1); randomString(4, 4)", "ahjm"),
    drawing("randomDate", &[Any, Any, DateFormat, Text, Text], DATE, |a| {
        let bound = |index| {
            a.as_values(|own| match own.optional_text(index) {
                Some(text) => read(text, &*own.date_pattern(2)?),
                None => own.whole(index),
            })
        };
        let (from, to) = (bound(0)?, bound(1)?);
        between(a, from, to).map(Datum::Date)
    })
    .optional(3)
    .told(
        "from, to[, pattern[, locale[, zone]]]",
        "Between two dates, given as dates, milliseconds or text.",
        "getYear(randomDate(2024-01-01, 2024-12-31))",
        "2024",
    ),
    drawing("randomUUID", &[], TEXT, |_| Ok(Datum::text(uuid::Uuid::new_v4().to_string()))).told(
        "",
        "A UUID of version 4. No seed repeats it.",
        "length(randomUUID())",
        "36",
    ),
];

const fn drawing(name: &'static str, parameters: &'static [Parameter], returns: Returns, handle: Handle) -> Function {
    Function::on_data(name, parameters, returns, handle).with(Effect::Draws)
}

fn between(a: &mut DataCall<'_>, least: i64, most: i64) -> Result<i64, Fault> {
    let count = most.checked_sub(least).and_then(|span| span.checked_add(1)).filter(|count| *count > 0);
    Ok(least + a.host.random().below(count.ok_or("the bounds are in the wrong order, or too far apart")?))
}

/// The generator that the documentation of `java.util.Random` specifies.
pub(in crate::script) struct Random {
    state: i64,
    spare_gaussian: Option<f64>,
}

impl Default for Random {
    fn default() -> Self {
        Self::seeded(uuid::Uuid::new_v4().as_u64_pair().1 as i64)
    }
}

impl Random {
    const MULTIPLIER: i64 = 0x5_DEEC_E66D;

    /// CloverETL throws the first draw away.
    fn seeded(seed: i64) -> Self {
        let mut random = Self { state: seed ^ Self::MULTIPLIER, spare_gaussian: None };
        random.bits(32);
        random
    }

    fn bits(&mut self, count: u32) -> i32 {
        self.state = self.state.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        (self.state >> (48 - count)) as i32
    }

    fn long(&mut self) -> i64 {
        (i64::from(self.bits(32)) << 32).wrapping_add(self.bits(32).into())
    }

    fn float(&mut self) -> f64 {
        ((i64::from(self.bits(26)) << 27) + i64::from(self.bits(27))) as f64 / (1_i64 << 53) as f64
    }

    /// Draws again where the last, incomplete stretch of values would favour the small ones.
    fn below(&mut self, count: i64) -> i64 {
        let largest = if count <= i32::MAX.into() { i32::MAX.into() } else { i64::MAX };
        loop {
            let drawn = if largest == i64::MAX { self.long() & i64::MAX } else { self.bits(31).into() };
            if largest < i64::MAX && count.count_ones() == 1 {
                return (count * drawn) >> 31;
            }
            if drawn - drawn % count <= largest - (count - 1) {
                return drawn % count;
            }
        }
    }

    /// Marsaglia's polar method, which gives two at a time.
    fn gaussian(&mut self) -> f64 {
        while self.spare_gaussian.is_none() {
            let (x, y) = (2.0 * self.float() - 1.0, 2.0 * self.float() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * square.ln() / square).sqrt();
                self.spare_gaussian = Some(y * factor);
                return x * factor;
            }
        }
        self.spare_gaussian.take().unwrap_or_default()
    }
}

//! Splits a block into cells 64 bytes at a time. It handles one-byte delimiters and well-formed rows only, and gives up
//! on the whole block otherwise, so the tokenizer alone decides what a bad row is.

use super::chunk::{Chunk, Portable};
use crate::connect::flat::{FieldLayout, Layout};

#[derive(Debug, Clone, Copy)]
pub(super) struct Splitter {
    field_end: u8,
    record_end: u8,
    quotes: Option<[u8; 2]>,
    width: usize,
}

pub(super) struct Split {
    /// Cell `i` is `starts[i]..starts[i + 1] - 1`.
    pub starts: Vec<u32>,
    /// Whether some line ends in CRLF, whose CR is then still in the last cell.
    pub has_crlf: bool,
    pub has_doubled_quotes: bool,
    /// How often the record delimiter occurs, inside quotes too.
    pub record_ends: usize,
}

impl Splitter {
    pub fn for_layout(layout: &Layout) -> Option<Self> {
        let (last, others) = layout.fields.split_last()?;
        let byte = |field: &FieldLayout| field.delimiter()?.single_byte();
        let (field_end, record_end) = (layout.field_delimiter.as_ref()?.single_byte()?, byte(last)?);
        let quotes = layout.quoting.characters();
        let distinct = ![record_end, b'\r', b'\n'].contains(&field_end) && !layout.quoting.opens(field_end);
        let uniform = others.iter().all(|field| byte(field) == Some(field_end))
            && layout.record_delimiter.as_ref() == last.delimiter();
        (distinct && uniform).then_some(Self { field_end, record_end, quotes, width: layout.fields.len() })
    }

    pub fn ends_records_with_lines(&self) -> bool {
        self.record_end == b'\n'
    }

    /// `text` must end with a record delimiter.
    pub fn split(&self, text: &[u8]) -> Option<Split> {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512bw,avx512vbmi2,pclmulqdq,popcnt")]
            fn with_avx512(splitter: &Splitter, text: &[u8]) -> Option<Split> {
                splitter.split_with::<super::chunk::Avx512>(text)
            }
            #[target_feature(enable = "avx2,bmi1,popcnt")]
            fn with_bit_instructions(splitter: &Splitter, text: &[u8]) -> Option<Split> {
                splitter.split_with::<Portable>(text)
            }
            use std::arch::is_x86_feature_detected as has;
            if has!("avx512bw") && has!("avx512vbmi2") && has!("pclmulqdq") && has!("popcnt") {
                // SAFETY: the processor has those features.
                return unsafe { with_avx512(self, text) };
            }
            if has!("avx2") && has!("bmi1") && has!("popcnt") {
                // SAFETY: likewise.
                return unsafe { with_bit_instructions(self, text) };
            }
        }
        self.split_with::<Portable>(text)
    }

    #[inline(always)]
    fn split_with<C: Chunk>(&self, text: &[u8]) -> Option<Split> {
        let (whole, rest) = text.as_chunks::<64>();
        let mut last = [0xFF; 64];
        last[..rest.len()].copy_from_slice(rest);

        let mut starts = vec![0_u32; text.len() / 6 + 128];
        let (mut cells, mut records, mut record_ends) = (1, 0, 0);
        let (mut wrong, mut crlf, mut doubled) = (0, 0, 0);
        // Each carry is the top bit of a mask of the 64 bytes before.
        let (mut inside_carry, mut separator_carry, mut close_carry, mut return_carry, mut closed_return_carry) =
            (0, 1, 0, 0, 0);
        for (index, chunk) in whole.iter().chain([&last]).enumerate() {
            let chunk = C::new(chunk);
            let mut ends = chunk.equal(self.record_end);
            let mut separators = chunk.equal(self.field_end) | ends;
            let returns = if self.ends_records_with_lines() { chunk.equal(b'\r') } else { 0 };
            record_ends += ends.count_ones() as usize;
            if let Some([quote, other_quote]) = self.quotes {
                let quotes = chunk.equal(quote);
                let inside = C::prefix_xor(quotes) ^ 0_u64.wrapping_sub(inside_carry);
                inside_carry = inside >> 63;
                separators &= !inside;
                ends &= !inside;
                let opens = quotes & inside;
                let cell_starts = following(separators, &mut separator_carry);
                let after_close = following(quotes & !inside, &mut close_carry);
                wrong |= opens & !(cell_starts | after_close);
                wrong |= after_close & !(separators | opens | returns);
                wrong |= following(after_close & returns, &mut closed_return_carry) & !ends;
                doubled |= opens & after_close;
                if other_quote != quote {
                    wrong |= chunk.equal(other_quote) & cell_starts;
                }
            }
            crlf |= following(returns, &mut return_carry) & ends;
            records += ends.count_ones() as usize;

            if starts.len() < cells + 72 {
                starts.resize(starts.len() * 2, 0);
            }
            C::write_positions(separators, index as u32 * 64 + 1, &mut starts[cells..cells + 72]);
            cells += separators.count_ones() as usize;
        }
        starts.truncate(cells);

        let complete = wrong == 0 && inside_carry == 0 && starts.last() == Some(&(text.len() as u32));
        let ends_record = |&start: &u32| text[start as usize - 1] == self.record_end;
        let aligned =
            || cells - 1 == records * self.width && starts.iter().skip(self.width).step_by(self.width).all(ends_record);
        (complete && aligned()).then_some(Split {
            starts,
            has_crlf: crlf != 0,
            has_doubled_quotes: doubled != 0,
            record_ends,
        })
    }
}

/// The bytes that come right after those in the mask.
#[inline(always)]
fn following(mask: u64, carry: &mut u64) -> u64 {
    mask << 1 | std::mem::replace(carry, mask >> 63)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        /// The reader's own tests see only the way that this processor takes.
        #[test]
        fn every_processor_splits_alike(text in "((|a|\"[a,\n]{0,70}\"|[a-z]{0,9}),(|b|\"\"\"\")\r?\n){1,60}") {
            let splitter = Splitter { field_end: b',', record_end: b'\n', quotes: Some([b'"'; 2]), width: 2 };
            let parts = |split: Split| (split.starts, split.has_crlf, split.has_doubled_quotes, split.record_ends);
            let portable = splitter.split_with::<Portable>(text.as_bytes()).map(parts);
            prop_assert!(portable.is_some());
            prop_assert_eq!(splitter.split(text.as_bytes()).map(parts), portable);
        }
    }
}

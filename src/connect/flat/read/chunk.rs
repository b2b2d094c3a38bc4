//! 64 bytes of text at a time, with a bit for each.

use wide::u8x16;

pub(super) trait Chunk {
    fn new(bytes: &[u8; 64]) -> Self;

    fn equal(&self, byte: u8) -> u64;

    /// Sets the bits from each odd set bit up to the next one: the bytes inside quotes.
    fn prefix_xor(mask: u64) -> u64;

    /// Writes `base` plus the position of each set bit, and junk after those. `out` has room for 72.
    fn write_positions(mask: u64, base: u32, out: &mut [u32]);
}

pub(super) struct Portable([u8x16; 4]);

impl Chunk for Portable {
    #[inline(always)]
    fn new(bytes: &[u8; 64]) -> Self {
        let lanes = bytes.as_chunks::<16>().0;
        Self([
            u8x16::from_array(lanes[0]),
            u8x16::from_array(lanes[1]),
            u8x16::from_array(lanes[2]),
            u8x16::from_array(lanes[3]),
        ])
    }

    #[inline(always)]
    fn equal(&self, byte: u8) -> u64 {
        let mask = |lane: usize| u64::from(self.0[lane].simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * lane);
        mask(0) | mask(1) | mask(2) | mask(3)
    }

    #[inline(always)]
    fn prefix_xor(mask: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(mask, |mask, shift| mask ^ mask << shift)
    }

    #[inline(always)]
    fn write_positions(mut mask: u64, base: u32, out: &mut [u32]) {
        let count = mask.count_ones() as usize;
        // Writing a fixed number avoids a hard-to-predict branch for each.
        for (group, slots) in out.as_chunks_mut::<12>().0.iter_mut().enumerate() {
            for slot in slots {
                *slot = base + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if count <= (group + 1) * 12 {
                break;
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) use self::avx512::Avx512;

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    /// Only for a function that enables AVX-512 with BW and VBMI2, and PCLMULQDQ.
    pub(in crate::connect::flat::read) struct Avx512(__m512i);

    const POSITIONS: [u8; 64] = {
        let (mut all, mut at) = ([0; 64], 0);
        while at < 64 {
            all[at] = at as u8;
            at += 1;
        }
        all
    };

    // SAFETY, in each method: the caller has the features, and loads and stores are of whole arrays.
    impl super::Chunk for Avx512 {
        #[inline(always)]
        fn new(bytes: &[u8; 64]) -> Self {
            Self(unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) })
        }

        #[inline(always)]
        fn equal(&self, byte: u8) -> u64 {
            unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
        }

        #[inline(always)]
        fn prefix_xor(mask: u64) -> u64 {
            unsafe {
                _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_set_epi64x(0, mask as i64), _mm_set1_epi8(-1))) as u64
            }
        }

        #[inline(always)]
        fn write_positions(mask: u64, base: u32, out: &mut [u32]) {
            let mut packed = unsafe { _mm512_maskz_compress_epi8(mask, Self::new(&POSITIONS).0) };
            for (group, slots) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                unsafe {
                    let positions = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                    _mm512_storeu_si512(
                        slots.as_mut_ptr().cast(),
                        _mm512_add_epi32(positions, _mm512_set1_epi32(base as i32)),
                    );
                    packed = _mm512_alignr_epi32::<4>(packed, packed);
                }
                if mask.count_ones() as usize <= (group + 1) * 16 {
                    break;
                }
            }
        }
    }
}

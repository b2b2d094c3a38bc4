//! The words in dates.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::Locale;

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct DateNames {
    /// Short and full, as in a date; then short and full as on their own. Many languages inflect the first kind.
    pub months: [Vec<String>; 4],
    /// Short and full, from Monday.
    pub weekdays: [Vec<String>; 2],
    pub day_halves: [Vec<String>; 1],
}

impl DateNames {
    pub fn of(locale: Locale) -> Arc<Self> {
        static ENGLISH: LazyLock<Arc<DateNames>> = LazyLock::new(|| {
            let cut =
                |names: &str, most: usize| names.split(' ').map(|name| name.chars().take(most).collect()).collect();
            Arc::new(DateNames {
                months: [3, usize::MAX, 3, usize::MAX].map(|most| cut(MONTHS, most)),
                weekdays: [3, usize::MAX].map(|most| cut(WEEKDAYS, most)),
                day_halves: [cut("AM PM", 2)],
            })
        });
        if locale.is_english() {
            return Arc::clone(&ENGLISH);
        }
        let name = |pattern, month, day, hour| locale.spelled(pattern, month, day, hour).unwrap_or_default();
        Arc::new(Self {
            months: ["MMM", "MMMM", "LLL", "LLLL"].map(|form| (1..=12).map(|month| name(form, month, 1, 0)).collect()),
            weekdays: ["EEE", "EEEE"].map(|form| (1..=7).map(|day| name(form, 1, day, 0)).collect()),
            day_halves: [vec![name("a", 1, 1, 9), name("a", 1, 1, 15)]],
        })
    }
}

/// The position of the longest name with which the text starts, in any form and letter case, and the text after it.
pub(super) fn leading_name<'t>(forms: &[Vec<String>], text: &'t [u8]) -> Option<(usize, &'t [u8])> {
    let after = |name: &str| {
        let (head, rest) = text.split_at_checked(name.len()).filter(|_| !name.is_empty())?;
        let is_same = head.eq_ignore_ascii_case(name.as_bytes())
            || (!name.is_ascii() && str::from_utf8(head).is_ok_and(|head| head.to_lowercase() == name.to_lowercase()));
        is_same.then_some(rest)
    };
    let names = forms.iter().flat_map(|names| names.iter().enumerate());
    let found =
        names.filter_map(|(position, name)| Some((position, after(name).or_else(|| after(name.strip_suffix('.')?))?)));
    found.min_by_key(|(_, rest)| rest.len())
}

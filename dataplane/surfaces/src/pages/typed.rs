//! What someone has typed into the form that is being handled.

use std::sync::{Arc, OnceLock};

use super::draft::Fields;

/// The fields of the console's forms that a person types into, with their labels.
const FIELDS: [(&str, &str); 6] = [
    ("message", "Message"),
    ("comment", "Comment"),
    ("tenant", "Tenant"),
    ("name", "Label"),
    ("days", "Days valid"),
    ("rate", "Calls a minute"),
];

/// An extension of each page's request. Any [`super::Problem`] that comes of the request shows these entries, so that
/// no path to a refusal has to remember them.
#[derive(Clone, Default)]
pub struct Typed(Arc<OnceLock<Vec<(String, String)>>>);

impl Typed {
    /// Each entry is a label and a text.
    pub fn set(&self, entries: Vec<(String, String)>) {
        self.0.get_or_init(|| entries);
    }

    pub(super) fn set_from(&self, fields: &Fields) {
        let entries = FIELDS.iter().filter_map(|&(name, label)| Some((label.to_owned(), fields.get(name)?.clone())));
        self.set(entries.filter(|(_, text)| !text.trim().is_empty()).collect());
    }

    pub(super) fn entries(&self) -> Vec<(String, String)> {
        self.0.get().cloned().unwrap_or_default()
    }
}

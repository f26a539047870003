//! What someone has typed into the form that is being handled.

use std::sync::{Arc, OnceLock};

/// An extension of each page's request. Any [`super::Problem`] that comes of the request shows these entries, so that
/// no path to a refusal has to remember them.
#[derive(Clone, Default)]
pub struct Typed(Arc<OnceLock<Vec<(String, String)>>>);

impl Typed {
    /// Each entry is a label and a text.
    pub fn set(&self, entries: Vec<(String, String)>) {
        self.0.get_or_init(|| entries);
    }

    pub(super) fn entries(&self) -> Vec<(String, String)> {
        self.0.get().cloned().unwrap_or_default()
    }
}

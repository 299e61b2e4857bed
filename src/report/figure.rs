//! A figure, with what the page says about it.

pub(super) struct Figure {
    pub file_name: String,
    pub heading: &'static str,
    pub caption: String,
    pub is_wide: bool,
    pub svg: String,
}

//! Opens a workbook's zip archive, and refuses one that unpacks to more than memory should hold.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::error::unreadable;

/// A sheet usually packs to a tenth or a twentieth of its size, and a zip bomb to a thousandth.
const MOST_GROWTH: u64 = 200;
// The bounds of the limit on the unpacked size, whatever the archive's own size.
const ALWAYS_ALLOWED: u64 = 64 << 20;
const NEVER_ALLOWED: u64 = 1 << 30;

/// `None` if it is no zip archive.
pub(super) fn open(bytes: &[u8]) -> io::Result<Option<ZipArchive<Cursor<&[u8]>>>> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return Ok(None) };
    let limit = (bytes.len() as u64 * MOST_GROWTH).clamp(ALWAYS_ALLOWED, NEVER_ALLOWED);
    let mut left = limit;
    // The sizes that an archive states may be false, so each part is unpacked and counted.
    for index in 0..archive.len() {
        let Ok(mut part) = archive.by_index(index) else { continue };
        let mut counted = part.by_ref().take(left);
        io::copy(&mut counted, &mut io::sink())?;
        left = counted.limit();
        if left == 0 {
            return Err(unreadable(format!(
                "at its part {:?}, the workbook unpacks to more than {} MiB; save it as CSV",
                String::from_utf8_lossy(part.name_raw()),
                limit >> 20,
            )));
        }
    }
    Ok(Some(archive))
}

//! Chooses the image to give the driver, among several forms of the same code, and explains why the
//! driver has refused one.

use std::cmp::Reverse;

use cuda_ptx::check::Table;

use super::{Architecture, Compiled, Image, cubin};
use crate::{ComputeCapability, Error, Result};

/// Several forms of the same code, and the device that is to run one of them.
#[derive(Debug)]
pub struct Candidates {
    /// The images to try, in order: machine code that suits the device, and then the newest PTX.
    pub images: Vec<Image>,
    /// The architectures of all the forms, including those that do not suit.
    architectures: Vec<Architecture>,
    device: ComputeCapability,
}

impl Candidates {
    /// If no image seems to suit the device, the first is kept, as the driver may know better.
    pub fn new(mut images: Vec<Image>, device: ComputeCapability) -> Self {
        let architectures = images.iter().flat_map(Image::architectures).collect();
        let rank = |image: &Image| {
            let suitable = image.architectures().into_iter().filter(|code| code.suits(device));
            suitable.map(Architecture::rank).max()
        };
        images.sort_by_cached_key(|image| Reverse(rank(image)));
        images.truncate(images.partition_point(|image| rank(image).is_some()).max(1));
        Self { images, architectures, device }
    }

    /// Whether the device should be able to run one of the images.
    pub fn suit_device(&self) -> bool {
        self.architectures.iter().any(|code| code.suits(self.device))
    }

    /// Says which code there is, and which the device needs. It is empty if the code is not known.
    pub fn architecture_hint(&self) -> String {
        if self.architectures.is_empty() {
            return String::new();
        }
        let has = Architecture::list(&self.architectures);
        let ComputeCapability { major, minor } = self.device;
        let hint = format!("The image has code for {has}, and the device is sm_{major}{minor}.");
        let tegra =
            " A Jetson or DRIVE module needs PTX, or a cubin for its own compute capability.";
        if self.device.is_tegra() { hint + tegra } else { hint }
    }
}

/// Checks and copies every image of a compile's result.
pub fn images_of(compiled: &Compiled) -> Result<Vec<Image>> {
    (0..compiled.images.len()).map(|index| image_at(compiled, index)).collect()
}

/// Checks and copies only those cubins that a device can run, going by their headers.
pub fn cubins_for(compiled: &Compiled, device: ComputeCapability) -> Result<Vec<Image>> {
    let suits = |&index: &usize| {
        let bytes = &compiled.images[index];
        bytes.starts_with(cubin::MAGIC)
            && cubin::architecture(bytes).is_some_and(|code| code.suits(device))
    };
    (0..compiled.images.len()).filter(suits).map(|index| image_at(compiled, index)).collect()
}

fn image_at(compiled: &Compiled, index: usize) -> Result<Image> {
    let mut image = Image::new(&compiled.images[index])?;
    if let Some(text) = compiled.checks.get(index) {
        let table = Table::parse(text).ok_or(Error::image("its table of checks is damaged"))?;
        image.checks = Some(table);
    }
    Ok(image)
}

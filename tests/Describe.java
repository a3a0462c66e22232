import ij.IJ;
import ij.ImagePlus;
import ij.measure.Calibration;
import ij.plugin.FolderOpener;

/** Prints, as a line of JSON for each file or folder, what ImageJ makes of it. */
public class Describe {
    public static void main(String[] paths) {
        for (String path : paths) {
            boolean large = new java.io.File(path).length() > 1e9;
            ImagePlus image = path.endsWith(".tiffs") ? FolderOpener.open(path) : large ? IJ.openVirtual(path) : IJ.openImage(path);
            Calibration scale = image.getCalibration();
            double last = scale.getCValue(image.getStack().getProcessor(image.getStackSize()).getf(3, 2));
            System.out.println("{\"shape\": [" + image.getNFrames() + "," + image.getNSlices() + "," + image.getHeight() + ","
                + image.getWidth() + "], \"voxel\": [" + scale.pixelDepth + "," + scale.pixelHeight + "," + scale.pixelWidth
                + "], \"units\": [\"" + scale.getZUnit() + "\",\"" + scale.getUnit() + "\"], \"left\": " + scale.getX(0)
                + ", \"value\": " + last + ", \"value_unit\": \"" + scale.getValueUnit() + "\"}");
        }
        System.exit(0);
    }
}

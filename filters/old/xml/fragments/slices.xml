<SondeFragment file="integer" name="Slices" label="Slices" default="1"
               help="How many slices the pulse selects at once." />
<SondeFragment file="number" name="SliceThickness" label="Slice Thickness" default="5"
               help="In mm, at half height." />
<SondeFragment file="number" name="SliceSeparation" label="Slice Separation" default="25"
               help="The distance between the slices' centres, in mm." />
<SondeFragment file="number" name="SlicePosition" label="Slice Position" default="0"
               help="The z of the middle of all slices, in mm." />
<SondeFragment file="switch" name="Caipirinha" label="Caipirinha" default="0"
               help="The slices alternate in sign. An even number of them is then tipped along x, so that the RF stays real." />

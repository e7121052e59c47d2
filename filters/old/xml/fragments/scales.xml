<SondeFragment file="number" name="LengthScale" label="Length Scale" default="0"
               help="Centimetres for each unit of the coordinates. 0 takes the field data LengthScale, which readers and imaging stages record." />
<SondeFragment file="number" name="TimeScale" label="Time Scale" default="0"
               help="Seconds for each unit of time. 0 takes the field data TimeScale, which readers record where the files have times in seconds." />

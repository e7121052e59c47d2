<SondeFragment file="selector" name="AIA@band@" label="AIA @band@" default="AIA@band@" none="None"
               help="The image at @band@ Angstrom, in InputUnit. None does without this channel; three must remain." />
<SondeFragment file="selector" name="AIA@band@Error" label="AIA @band@ Error"
               default="AIA@band@Error" none="None"
               help="Its error, one sigma, in the same unit. With None, or with no array called AIA@band@Error, the noise model gives it." />

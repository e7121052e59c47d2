<SondeFragment file="selector" name="@name@" label="@label@" default="@name@" none="None"
               help="@help@ With None, or with no array called @name@, the constant below holds everywhere." />
<SondeFragment file="number" name="@name@" label="@label@" default="@default@"
               help="@help@ Used where no array is selected." />
